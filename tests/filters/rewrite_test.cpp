#include <fmt/ranges.h>

#include <algorithm>

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

using Translations = std::map<std::string, std::string>;

Translations translations() {
    return {{"10.0.0.1", "198.51.100.77"},
            {"192.0.2.1", "172.16.255.254"},
            {"2001:db8:1::1", "2001:db8:ffff:eeee::9"},
            {"2001:db8:2::1", "fd00::1234:5678"}};
}

std::string translated(const std::string& text) {
    const Translations all = translations();
    return all.contains(text) ? all.at(text) : text;
}

Envelope translated(Envelope envelope) {
    envelope.src = translated(envelope.src);
    envelope.dst = translated(envelope.dst);
    return envelope;
}

struct Rewriter : Filter {
    explicit Rewriter(std::vector<std::string> settings = {}) : Filter("rewrite", std::move(settings)) {
        for (const auto& [from, to] : translations()) set("translations", address(from), address(to));
    }

    const Frame& rewritten(const Frame& frame) {
        expect_equal(run(frame), xdp_pass, "the verdict");
        return output();
    }
};

void gives_the_frame_that_the_new_addresses_would_have() {
    Rewriter rewriter;
    std::vector<Envelope> envelopes = all_envelopes();
    envelopes.insert(envelopes.end(), {{.src = "10.9.9.9"}, {.dst = "10.9.9.9"}, {.more_fragments = true}});
    for (const Envelope& envelope : envelopes) {
        expect_equal(rewriter.rewritten(tcp_frame(envelope)), tcp_frame(translated(envelope)));
        expect_equal(rewriter.rewritten(udp_frame(envelope, {1, 2, 3})), udp_frame(translated(envelope), {1, 2, 3}));
    }
}

void leaves_what_is_not_a_checksum() {
    Rewriter rewriter;
    const Frame no_checksum{0, 1, 0, 2, 0, 8, 0, 0};
    expect_equal(rewriter.rewritten(ip_frame({}, IPPROTO_UDP, no_checksum)),
                 ip_frame(translated(Envelope{}), IPPROTO_UDP, no_checksum));
    const Envelope later{.fragment_offset = 8};
    expect_equal(rewriter.rewritten(ip_frame(later, IPPROTO_TCP, Frame(24, 0x55))),
                 ip_frame(translated(later), IPPROTO_TCP, Frame(24, 0x55)));
}

void never_gives_udp_a_checksum_of_zero() {
    Rewriter rewriter;
    // With its own checksum as its data, a datagram's sum is zero.
    const Frame blank = udp_frame(translated(Envelope{}), {0, 0});
    const Frame data(blank.end() - 4, blank.end() - 2);
    const Frame& output = rewriter.rewritten(udp_frame({}, data));
    expect_equal(Frame(output.end() - 4, output.end() - 2), Frame{0xff, 0xff}, "the checksum");
}

Tcp announcing(uint16_t mss, const Frame& earlier_options, uint8_t flags = TH_SYN) {
    return {.flags = flags, .options = frame_of(Buffer().bytes(earlier_options).u8(2).u8(4).u16(mss))};
}

void clamps_the_segment_size() {
    Rewriter rewriter({"max_mss=1300"});
    for (const Envelope& envelope : all_envelopes()) {
        const auto expect_mss = [&](const Tcp& before, const Tcp& after) {
            expect_equal(rewriter.rewritten(tcp_frame(envelope, before)), tcp_frame(translated(envelope), after));
        };
        for (const Frame& earlier : {Frame{}, Frame{1}, Frame{3, 3, 7}, Frame{4, 2, 1, 1}, Frame(9, 1)})
            expect_mss(announcing(1460, earlier), announcing(1300, earlier));
        for (const Tcp& kept :
             {announcing(1299, {}), announcing(1460, {}, TH_ACK), announcing(1460, {0}), announcing(1460, {8, 0})})
            expect_mss(kept, kept);
    }
}

void keeps_generated_traffic_sound() {
    Rewriter rewriter;
    for (const Frame& frame : generated_traffic()) {
        const Frame& output = rewriter.rewritten(frame);
        const auto before = dissect(frame);
        if (!before) {
            expect_equal(output, frame);
            continue;
        }
        const Dissection after = dissect(output).value();
        expect_equal(text_of(after.flow.src), translated(text_of(before->flow.src)), "the source");
        expect_equal(text_of(after.flow.dst), translated(text_of(before->flow.dst)), "the destination");
        expect(std::ranges::equal(after.payload, before->payload), "the same payload");
        if (!after.ipv6) expect_equal(after.header_sum(), 0xffff, "the header's sum");
        if (after.has_ports || after.flow.protocol == IPPROTO_ICMPV6)
            expect_equal(after.segment_sum(), before->segment_sum(), "the segment's sum");
        if (after.tcp_flags() & TH_SYN) expect_equal(load_big_endian<uint16_t>(&after.segment[22]), 1400, "the MSS");
    }
}

const Suite rewrite_suite("filters/rewrite", [] {
    return Cases{
        {"gives the frame that the new addresses would have", gives_the_frame_that_the_new_addresses_would_have},
        {"leaves what is not a checksum", leaves_what_is_not_a_checksum},
        {"never gives UDP a checksum of zero", never_gives_udp_a_checksum_of_zero},
        {"clamps the segment size at any offset", clamps_the_segment_size},
        {"keeps generated traffic sound", keeps_generated_traffic_sound},
    };
});

}  // namespace
}  // namespace weir::test::filters
