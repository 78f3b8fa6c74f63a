#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

struct Story {
    const char* name;
    std::vector<Tcp> segments;
    uint64_t counted;
    uint64_t retransmits;
};

Tcp data(uint32_t sequence, size_t size) { return {.sequence = sequence, .data = Frame(size)}; }

std::vector<Story> stories() {
    return {
        {"data in order", {{TH_SYN, 0}, data(1, 10), data(11, 10), {TH_FIN | TH_ACK, 21}}, 4, 0},
        {"data sent again", {data(1, 10), data(11, 10), data(1, 10), data(11, 10), data(21, 10)}, 5, 2},
        {"an overlap moves the stream on", {data(1, 10), data(6, 10), data(12, 4), data(16, 4)}, 4, 2},
        {"a SYN and a FIN sent again", {{TH_SYN, 0}, {TH_SYN, 0}, {TH_FIN, 1}, {TH_FIN, 1}}, 4, 2},
        {"acknowledgements and keep-alives", {data(1, 10), {TH_ACK, 11}, {TH_ACK, 10}, data(10, 1)}, 1, 0},
        {"sequence numbers that wrap", {data(-15, 10), data(-5, 10), data(5, 10), data(-5, 10)}, 4, 1},
        {"a new connection on the same ports", {{TH_SYN, 900}, data(901, 10), {TH_SYN, 5}, data(6, 10)}, 4, 0},
    };
}

void check_retransmits(const Story& story) {
    for (const Envelope& envelope : all_envelopes()) {
        Filter filter("retransmits");
        for (const Tcp& tcp : story.segments)
            expect_equal(filter.run(tcp_frame(envelope, tcp)), tc_hook.neutral_verdict, "the verdict");
        expect_counts(
            filter.counts("streams", flow_key),
            {{fmt::format("{} 40000 > {} 443 (6)", envelope.src, envelope.dst), {story.counted, story.retransmits}}});
    }
}

/// The generator never retransmits, so the only retransmissions are those made here.
void finds_repeats_in_generated_traffic() {
    Filter filter("retransmits");
    traffic::Random random(1);
    Counts expected;
    for (const Frame& frame : generated_traffic()) {
        const unsigned repeats = random.percent(5) ? random.between(1, 3) : 0;
        for (unsigned i = 0; i <= repeats; ++i) filter.run(frame);
        const auto packet = dissect(frame);
        if (!packet || !packet->is(IPPROTO_TCP)) continue;
        if (packet->payload.empty() && !(packet->tcp_flags() & (TH_SYN | TH_FIN))) continue;
        expected[packet->flow.text()][0] += 1 + repeats;
        expected[packet->flow.text()][1] += repeats;
    }
    expect_counts(filter.counts("streams", flow_key), expected);
}

const Suite retransmits_suite("filters/retransmits", [] {
    Cases cases = rows(stories(), check_retransmits);
    cases.push_back({"finds repeats in generated traffic", finds_repeats_in_generated_traffic});
    return cases;
});

}  // namespace
}  // namespace weir::test::filters
