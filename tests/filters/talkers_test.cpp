#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

void counts_both_directions() {
    Filter filter("talkers");
    filter.run(udp_frame({}, Frame(72)));
    filter.run(udp_frame({.src = "192.0.2.1", .dst = "10.0.0.1", .tags = 2}, Frame(2)));
    filter.run(udp_frame(over_ipv6()));
    filter.run(arp_frame());
    expect_counts(
        filter.counts("talkers", address_key),
        {{"10.0.0.1", {100, 30}}, {"192.0.2.1", {30, 100}}, {"2001:db8:1::1", {48, 0}}, {"2001:db8:2::1", {0, 48}}});
}

void keeps_a_busy_address_through_a_scan() {
    constexpr uint32_t scanned = 70'000;
    Filter filter("talkers");
    // Eviction is approximate: when every entry has been used lately, the oldest goes, however busy it is.
    filter.run(udp_frame(over_ipv6()));
    for (uint32_t i = 0; i < scanned; ++i)
        filter.run(udp_frame({.dst = fmt::format("172.{}.{}.{}", 16 + (i >> 16), i >> 8 & 255, i & 255)}));
    const Counts counts = filter.counts("talkers", address_key);
    expect(counts.size() < scanned, "some addresses to have made way");
    expect_equal(counts.at("10.0.0.1")[0], 28 * scanned, "what the scanner sent");
}

void talkers_counts_generated_traffic() {
    Filter filter("talkers");
    Counts expected;
    for (const Frame& frame : generated_traffic()) {
        expect_equal(filter.run(frame), xdp_pass, "the verdict");
        if (const auto packet = dissect(frame)) {
            expected[text_of(packet->flow.src)][0] += packet->datagram.size();
            expected[text_of(packet->flow.dst)][1] += packet->datagram.size();
        }
    }
    expect_counts(filter.counts("talkers", address_key), expected);
}

const Suite talkers_suite("filters/talkers", [] {
    return Cases{
        {"counts both directions", counts_both_directions},
        {"keeps a busy address through a scan", keeps_a_busy_address_through_a_scan},
        {"counts generated traffic", talkers_counts_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
