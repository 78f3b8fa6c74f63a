// The flow counter shows all that the parser finds, so this tests kernel/weir.h too.

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

Counts flows_after(const std::vector<Frame>& frames) {
    Filter filter("flows");
    for (const Frame& frame : frames) expect_equal(filter.run(frame), xdp_pass, "the verdict");
    return filter.counts("flows", flow_key);
}

void looks_through_every_envelope() {
    std::vector<Frame> frames{arp_frame()};
    for (const Envelope& envelope : all_envelopes())
        frames.insert(frames.end(), {tcp_frame(envelope), udp_frame(envelope)});
    // Half of each family's envelopes have 40 bytes of options, or 56 of extension headers.
    expect_counts(flows_after(frames), {{"10.0.0.1 40000 > 192.0.2.1 443 (6)", {6, 6 * 40 + 3 * 40}},
                                        {"10.0.0.1 40000 > 192.0.2.1 53 (17)", {6, 6 * 28 + 3 * 40}},
                                        {"2001:db8:1::1 40000 > 2001:db8:2::1 443 (6)", {6, 6 * 60 + 3 * 56}},
                                        {"2001:db8:1::1 40000 > 2001:db8:2::1 53 (17)", {6, 6 * 48 + 3 * 56}}});
}

void gives_ports_only_to_first_fragments() {
    std::vector<Frame> frames;
    for (Envelope envelope : {Envelope{}, over_ipv6({IPPROTO_FRAGMENT})}) {
        envelope.more_fragments = true;
        frames.push_back(udp_frame(envelope));
        envelope.fragment_offset = 8;
        frames.push_back(udp_frame(envelope));
    }
    expect_counts(flows_after(frames), {{"10.0.0.1 40000 > 192.0.2.1 53 (17)", {1, 28}},
                                        {"10.0.0.1 0 > 192.0.2.1 0 (17)", {1, 28}},
                                        {"2001:db8:1::1 40000 > 2001:db8:2::1 53 (17)", {1, 56}},
                                        {"2001:db8:1::1 0 > 2001:db8:2::1 0 (17)", {1, 56}}});
}

void ignores_what_it_cannot_parse() {
    std::vector<Frame> frames{tcp_frame({.tags = 3}), tcp_frame(over_ipv6(Frame(6, IPPROTO_DSTOPTS)))};
    for (const Envelope& envelope : all_envelopes())
        for (Frame frame = tcp_frame(envelope); frame.pop_back(), !frame.empty();) frames.push_back(frame);
    // The wrong version, a short IP header, a short datagram, a short TCP header, and one beyond the datagram.
    for (const auto& [at, byte] : {std::pair{14, 0x65}, {14, 0x44}, {17, 39}, {46, 0x40}, {46, 0x60}})
        frames.emplace_back(tcp_frame({}))[at] = byte;
    expect_counts(flows_after(frames), {});
}

void counts_what_a_full_map_turns_away() {
    Filter filter("flows");
    for (uint32_t i = 0; i < 131'072; ++i) filter.set("flows", bytes_in(Flow{.protocol = i}), Frame(16));
    filter.run(tcp_frame({}));
    expect_equal(filter.global(), 1U, "uncounted");
}

void flows_counts_generated_traffic() {
    Counts expected;
    for (const Frame& frame : generated_traffic()) {
        if (const auto packet = dissect(frame)) {
            auto& [packets, bytes] = expected[packet->flow.text()];
            ++packets;
            bytes += packet->datagram.size();
        }
    }
    expect_counts(flows_after(generated_traffic()), expected);
}

const Suite flows_suite("filters/flows", [] {
    return Cases{
        {"looks through tags, options and extension headers", looks_through_every_envelope},
        {"gives ports only to first fragments", gives_ports_only_to_first_fragments},
        {"ignores what is malformed or cut short", ignores_what_it_cannot_parse},
        {"counts what a full map turns away", counts_what_a_full_map_turns_away},
        {"counts generated traffic", flows_counts_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
