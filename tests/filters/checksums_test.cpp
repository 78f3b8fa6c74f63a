#include <algorithm>

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

Counts outcomes_in(const Filter& filter) {
    Counts counts = filter.counts("outcomes", [](Bytes key) {
        return std::string(std::array{"good", "bad_ipv4", "bad_tcp", "bad_udp", "unchecked"}.at(key[0]));
    });
    std::erase_if(counts, [](const auto& entry) { return entry.second[0] == 0; });
    return counts;
}

Frame noise(size_t size) {
    traffic::Random random(size);
    return frame_of(Buffer().noise(size, random));
}

void covers_the_last_byte_of_any_size() {
    Filter filter("checksums");
    uint64_t sizes = 0;
    for (const Envelope& envelope : all_envelopes()) {
        for (const size_t size : {1, 2, 107, 108, 109, 120, 121, 1459, 9196}) {
            for (Frame frame : {tcp_frame(envelope, {.data = noise(size)}), udp_frame(envelope, noise(size))}) {
                expect_equal(filter.run(frame), xdp_pass, "a sound packet's verdict");
                frame.back() ^= 1;
                expect_equal(filter.run(frame), xdp_drop, "a damaged packet's verdict");
            }
            ++sizes;
        }
    }
    expect_counts(outcomes_in(filter), {{"good", {2 * sizes}}, {"bad_tcp", {sizes}}, {"bad_udp", {sizes}}});
}

struct Special {
    const char* name;
    Frame frame;
    const char* outcome;
};

/// A negative place counts from the end.
Frame with(Frame frame, int at, const Frame& bytes) {
    std::ranges::copy(bytes, (at < 0 ? frame.end() : frame.begin()) + at);
    return frame;
}

Frame resized(Frame frame, size_t size) {
    frame.resize(size, 0xaa);
    return frame;
}

std::vector<Special> specials() {
    Envelope routed = over_ipv6({IPPROTO_ROUTING});
    routed.segments_left = 1;
    return {
        {"a damaged IPv4 option", with(tcp_frame({.option_words = 10}), 73, {0}), "bad_ipv4"},
        {"padding after the datagram", resized(udp_frame({}, {1}), 60), "good"},
        {"UDP over IPv4 with no checksum", with(udp_frame({}), -2, {0, 0}), "unchecked"},
        {"UDP over IPv6 with no checksum", with(udp_frame(over_ipv6()), -2, {0, 0}), "bad_udp"},
        {"a UDP length beyond the datagram", with(udp_frame({}), -4, {0, 9}), "bad_udp"},
        {"a fragment", udp_frame({.more_fragments = true}), "unchecked"},
        {"a route with segments left", udp_frame(routed), "unchecked"},
        {"a packet that is cut short", resized(udp_frame({}, noise(300)), 200), "unchecked"},
        {"a segment beyond the limit", tcp_frame({}, {.data = noise(9197)}), "unchecked"},
    };
}

void check_checksums(const Special& special) {
    Filter filter("checksums", {"drop_bad=0"});
    expect_equal(filter.run(special.frame), xdp_pass, "the verdict");
    expect_counts(outcomes_in(filter), {{special.outcome, {1}}});
}

const char* outcome_of(const Dissection& packet) {
    if (!packet.ipv6 && packet.header_sum() != 0xffff) return "bad_ipv4";
    if (packet.fragment || !packet.has_ports) return "unchecked";
    if (packet.segment_sum() == 0xffff) return "good";
    return packet.is(IPPROTO_TCP) ? "bad_tcp" : "bad_udp";
}

void finds_damage_in_generated_traffic() {
    Filter filter("checksums");
    traffic::Random random(1);
    Counts expected;
    for (Frame frame : generated_traffic()) {
        if (const auto packet = dissect(frame)) {
            // These bytes may change without changing how the packet is parsed.
            const Bytes target = packet->payload.empty() ? packet->datagram.subspan(12, 8) : packet->payload;
            if (random.percent(20)) frame[&random.pick(target) - frame.data()] ^= 1 << random.below(8);
            ++expected[outcome_of(*dissect(frame))][0];
        }
        filter.run(frame);
    }
    expect_equal(expected.size(), 5U, "the number of outcomes that occur");
    expect_counts(outcomes_in(filter), expected);
}

const Suite checksums_suite("filters/checksums", [] {
    Cases cases = rows(specials(), check_checksums);
    cases.push_back({"covers the last byte of any size", covers_the_last_byte_of_any_size});
    cases.push_back({"finds damage in generated traffic", finds_damage_in_generated_traffic});
    return cases;
});

}  // namespace
}  // namespace weir::test::filters
