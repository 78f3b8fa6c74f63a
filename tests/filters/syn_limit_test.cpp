#include <algorithm>

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

constexpr uint64_t millisecond = 1'000'000;

unsigned passed(Filter& filter, const Frame& frame, unsigned copies, uint64_t time_ns = 0) {
    unsigned count = 0;
    while (copies--) count += filter.run(frame, time_ns) == xdp_pass;
    return count;
}

void allows_a_burst_and_then_the_rate() {
    for (const Envelope& envelope : all_envelopes()) {
        Filter filter("syn_limit");
        const Frame syn = tcp_frame(envelope, {TH_SYN});
        expect_equal(passed(filter, syn, 100), 40U, "the burst");
        expect_equal(passed(filter, syn, 100, 500 * millisecond), 10U, "what half a second earns");
        expect_equal(passed(filter, syn, 100, 60'000 * millisecond), 40U, "what a minute earns");
        expect_equal(filter.counts("sources", address_key).at(envelope.src)[1], 210U, "dropped");
    }
}

void limits_only_the_flooding_source_and_its_syns() {
    Filter filter("syn_limit");
    passed(filter, tcp_frame({}, {TH_SYN}), 50);
    for (const Frame& frame : {tcp_frame({}), tcp_frame({}, {TH_SYN | TH_ACK}), udp_frame({}), arp_frame(),
                               tcp_frame({.src = "10.0.0.2"}, {TH_SYN})})
        expect_equal(filter.run(frame), xdp_pass, "the verdict");
}

void limits_a_flood_from_many_sources() {
    Filter filter("syn_limit", {"source_rate=0", "destination_burst=25"});
    unsigned count = 0;
    for (int i = 0; i < 100; ++i) count += passed(filter, tcp_frame({.src = fmt::format("10.0.1.{}", i)}, {TH_SYN}), 1);
    expect_equal(count, 25U, "the burst");
    expect_counts(filter.counts("sources", address_key), {});
}

/// A textbook token bucket, in thousandths of a token.
struct Bucket {
    uint64_t spent = 0;
    uint64_t last_ms = 0;

    bool take(uint64_t now_ms, uint64_t rate, uint64_t burst) {
        spent -= std::min(spent, (now_ms - last_ms) * rate);
        last_ms = now_ms;
        if (spent + 1000 > burst * 1000) return false;
        spent += 1000;
        return true;
    }
};

void agrees_with_token_buckets_on_generated_traffic() {
    Filter filter("syn_limit", {"source_rate=1", "source_burst=1", "destination_rate=2", "destination_burst=3"});
    std::map<Address, Bucket> sources, destinations;
    unsigned dropped = 0;
    for (uint64_t now = 0; const Frame& frame : generated_traffic()) {
        ++now;
        const auto packet = dissect(frame);
        const bool passes =
            !packet || packet->tcp_flags() != TH_SYN ||
            (sources[packet->flow.src].take(now, 1, 1) && destinations[packet->flow.dst].take(now, 2, 3));
        expect_equal(filter.run(frame, now * millisecond), passes ? xdp_pass : xdp_drop, "the verdict");
        dropped += !passes;
    }
    expect(dropped > 10, "the limits to matter");
}

const Suite syn_limit_suite("filters/syn_limit", [] {
    return Cases{
        {"allows a burst, and then the rate", allows_a_burst_and_then_the_rate},
        {"limits only the flooding source, and only its SYNs", limits_only_the_flooding_source_and_its_syns},
        {"limits a flood from many sources", limits_a_flood_from_many_sources},
        {"agrees with token buckets on generated traffic", agrees_with_token_buckets_on_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
