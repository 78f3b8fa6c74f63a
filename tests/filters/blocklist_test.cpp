#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"

namespace weir::test::filters {
namespace {

struct Rule {
    std::string_view prefix;
    uint32_t length;
    bool allow = false;

    bool ipv6() const { return prefix.find(':') != prefix.npos; }

    bool covers(const Dissection& packet) const {
        const Address bits = address(std::string(prefix));
        for (uint32_t bit = 0; bit < (ipv6() ? length : 96 + length); ++bit)
            if ((bits[bit / 8] ^ packet.flow.src[bit / 8]) & 0x80 >> bit % 8) return false;
        return ipv6() == packet.ipv6;
    }
};

/// Shorter prefixes come first.
constexpr Rule rules[] = {
    {"10.0.0.0", 15},     {"10.0.0.4", 30, true},        {"10.0.0.5", 32},       {"192.0.2.2", 31},
    {"2001:db8:1::", 48}, {"2001:db8:1::10", 124, true}, {"2001:db8:2::3", 128},
};

void load_rules(Filter& filter) {
    for (const Rule& rule : rules) {
        const Address bits = address(std::string(rule.prefix));
        filter.set(rule.ipv6() ? "ipv6_rules" : "ipv4_rules",
                   Buffer().bytes(bytes_in(rule.length)).bytes(Bytes(bits).last(rule.ipv6() ? 16 : 4)).view(),
                   bytes_in(std::array<uint64_t, 2>{rule.allow}));
    }
}

void takes_the_longest_prefix() {
    Filter filter("blocklist");
    load_rules(filter);
    for (const auto& [source, verdict] : {std::pair{"10.1.255.255", xdp_drop},
                                          {"10.2.0.0", xdp_pass},
                                          {"10.0.0.4", xdp_pass},
                                          {"10.0.0.5", xdp_drop},
                                          {"10.0.0.7", xdp_pass},
                                          {"10.0.0.8", xdp_drop}})
        expect_equal(filter.run(udp_frame({.src = source})), verdict, source);
    expect_counts(filter.counts("ipv4_rules", [](Bytes key) { return fmt::format("/{}", key[0]); }),
                  {{"/15", {0, 2}}, {"/30", {1, 2}}, {"/31", {0, 0}}, {"/32", {0, 1}}});
}

void is_not_evaded() {
    Filter filter("blocklist");
    load_rules(filter);
    std::vector<Envelope> envelopes = all_envelopes();
    envelopes.insert(envelopes.end(), {{.fragment_offset = 8}, over_ipv6(Frame(20, IPPROTO_DSTOPTS))});
    for (const Envelope& envelope : envelopes)
        expect_equal(filter.run(ip_frame(envelope, IPPROTO_TCP, {})), xdp_drop, "the verdict");
}

void agrees_with_a_search_on_generated_traffic() {
    Filter filter("blocklist");
    load_rules(filter);
    for (const Frame& frame : generated_traffic()) {
        const auto packet = dissect(frame);
        bool passes = true;
        for (const Rule& rule : rules)
            if (packet && rule.covers(*packet)) passes = rule.allow;
        expect_equal(filter.run(frame), passes ? xdp_pass : xdp_drop, "the verdict");
    }
}

const Suite blocklist_suite("filters/blocklist", [] {
    return Cases{
        {"takes the longest prefix", takes_the_longest_prefix},
        {"is not evaded by what follows the IP header", is_not_evaded},
        {"agrees with a search on generated traffic", agrees_with_a_search_on_generated_traffic},
    };
});

}  // namespace
}  // namespace weir::test::filters
