#include "user/object/layouts.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/hook.hpp"

namespace weir::object {
namespace {

Layout::Field bits(std::string_view name, uint32_t offset, uint32_t size, uint32_t first_bit, uint32_t bit_size = 1) {
    return {name, offset, size, 0, {}, first_bit, bit_size};
}

Layout::Field nested(std::string_view name, uint32_t offset, uint32_t size, std::string_view layout) {
    return {name, offset, size, 0, layout};
}

Layout context(std::string_view name, uint32_t size, const Hook& hook) {
    Layout layout{name, size};
    for (const ContextField& field : hook.fields)  // Whatever is larger than a number is an array of words.
        layout.fields.push_back(field.size > 8 ? Layout::Field{field.name, field.offset, 4, field.size / 4U}
                                               : Layout::Field{field.name, field.offset, field.size});
    return layout;
}

// A member that has no type name of its own is named here by its path, which no C struct can be.
// clang-format off
std::vector<Layout> all_layouts() {
    return {
        context("__sk_buff", sizeof(__sk_buff), tc_hook),
        context("xdp_md", sizeof(xdp_md), xdp_hook),

        {"ethhdr", 14, {{"h_dest", 0, 1, 6}, {"h_source", 6, 1, 6}, {"h_proto", 12, 2}}},
        {"vlan_hdr", 4, {{"h_vlan_TCI", 0, 2}, {"h_vlan_encapsulated_proto", 2, 2}}},
        {"vlan_ethhdr", 18, {{"h_dest", 0, 1, 6}, {"h_source", 6, 1, 6}, {"h_vlan_proto", 12, 2},
                             {"h_vlan_TCI", 14, 2}, {"h_vlan_encapsulated_proto", 16, 2}}},
        {"arphdr", 8, {{"ar_hrd", 0, 2}, {"ar_pro", 2, 2}, {"ar_hln", 4, 1}, {"ar_pln", 5, 1}, {"ar_op", 6, 2}}},
        {"mpls_label", 4, {{"entry", 0, 4}}},

        {"in_addr", 4, {{"s_addr", 0, 4}}},
        {"iphdr", 20, {bits("ihl", 0, 1, 0, 4), bits("version", 0, 1, 4, 4), {"tos", 1, 1}, {"tot_len", 2, 2},
                       {"id", 4, 2}, {"frag_off", 6, 2}, {"ttl", 8, 1}, {"protocol", 9, 1}, {"check", 10, 2},
                       {"saddr", 12, 4}, {"daddr", 16, 4}, nested("addrs", 12, 8, "iphdr.addrs")}},
        {"iphdr.addrs", 8, {{"saddr", 0, 4}, {"daddr", 4, 4}}},

        {"in6_addr", 16, {nested("in6_u", 0, 16, "in6_addr.in6_u")}},
        {"in6_addr.in6_u", 16, {{"u6_addr8", 0, 1, 16}, {"u6_addr16", 0, 2, 8}, {"u6_addr32", 0, 4, 4}}},
        {"ipv6hdr", 40, {bits("priority", 0, 1, 0, 4), bits("version", 0, 1, 4, 4), {"flow_lbl", 1, 1, 3},
                         {"payload_len", 4, 2}, {"nexthdr", 6, 1}, {"hop_limit", 7, 1},
                         nested("saddr", 8, 16, "in6_addr"), nested("daddr", 24, 16, "in6_addr"),
                         nested("addrs", 8, 32, "ipv6hdr.addrs")}},
        {"ipv6hdr.addrs", 32, {nested("saddr", 0, 16, "in6_addr"), nested("daddr", 16, 16, "in6_addr")}},
        {"ipv6_opt_hdr", 2, {{"nexthdr", 0, 1}, {"hdrlen", 1, 1}}},
        {"ipv6_rt_hdr", 4, {{"nexthdr", 0, 1}, {"hdrlen", 1, 1}, {"type", 2, 1}, {"segments_left", 3, 1}}},
        {"frag_hdr", 8, {{"nexthdr", 0, 1}, {"reserved", 1, 1}, {"frag_off", 2, 2}, {"identification", 4, 4}}},
        {"ip_auth_hdr", 12, {{"nexthdr", 0, 1}, {"hdrlen", 1, 1}, {"reserved", 2, 2}, {"spi", 4, 4}, {"seq_no", 8, 4}}},
        {"ip_esp_hdr", 8, {{"spi", 0, 4}, {"seq_no", 4, 4}}},

        {"tcphdr", 20, {{"source", 0, 2}, {"dest", 2, 2}, {"seq", 4, 4}, {"ack_seq", 8, 4},
                        bits("res1", 12, 2, 0, 4), bits("doff", 12, 2, 4, 4), bits("fin", 12, 2, 8),
                        bits("syn", 12, 2, 9), bits("rst", 12, 2, 10), bits("psh", 12, 2, 11), bits("ack", 12, 2, 12),
                        bits("urg", 12, 2, 13), bits("ece", 12, 2, 14), bits("cwr", 12, 2, 15),
                        {"window", 14, 2}, {"check", 16, 2}, {"urg_ptr", 18, 2}}},
        {"udphdr", 8, {{"source", 0, 2}, {"dest", 2, 2}, {"len", 4, 2}, {"check", 6, 2}}},
        {"sctphdr", 12, {{"source", 0, 2}, {"dest", 2, 2}, {"vtag", 4, 4}, {"checksum", 8, 4}}},
        {"gre_base_hdr", 4, {{"flags", 0, 2}, {"protocol", 2, 2}}},
        {"vxlanhdr", 8, {{"vx_flags", 0, 4}, {"vx_vni", 4, 4}}},

        {"icmphdr", 8, {{"type", 0, 1}, {"code", 1, 1}, {"checksum", 2, 2}, nested("un", 4, 4, "icmphdr.un")}},
        {"icmphdr.un", 4, {nested("echo", 0, 4, "icmphdr.un.echo"), {"gateway", 0, 4},
                           nested("frag", 0, 4, "icmphdr.un.frag"), {"reserved", 0, 1, 4}}},
        {"icmphdr.un.echo", 4, {{"id", 0, 2}, {"sequence", 2, 2}}},
        {"icmphdr.un.frag", 4, {{"__unused", 0, 2}, {"mtu", 2, 2}}},
        {"icmp6hdr", 8, {{"icmp6_type", 0, 1}, {"icmp6_code", 1, 1}, {"icmp6_cksum", 2, 2},
                         nested("icmp6_dataun", 4, 4, "icmp6hdr.icmp6_dataun")}},
        {"icmp6hdr.icmp6_dataun", 4, {{"un_data32", 0, 4, 1}, {"un_data16", 0, 2, 2}, {"un_data8", 0, 1, 4},
                                      nested("u_echo", 0, 4, "icmpv6_echo"),
                                      nested("u_nd_advt", 0, 4, "icmpv6_nd_advt"),
                                      nested("u_nd_ra", 0, 4, "icmpv6_nd_ra")}},
        {"icmpv6_echo", 4, {{"identifier", 0, 2}, {"sequence", 2, 2}}},
        {"icmpv6_nd_advt", 4, {bits("reserved", 0, 4, 0, 5), bits("override", 0, 4, 5), bits("solicited", 0, 4, 6),
                               bits("router", 0, 4, 7), bits("reserved2", 0, 4, 8, 24)}},
        {"icmpv6_nd_ra", 4, {{"hop_limit", 0, 1}, bits("reserved", 1, 1, 0, 3), bits("router_pref", 1, 1, 3, 2),
                             bits("home_agent", 1, 1, 5), bits("other", 1, 1, 6), bits("managed", 1, 1, 7),
                             {"rt_lifetime", 2, 2}}},
    };
}
// clang-format on

}  // namespace

const Layout::Field* Layout::find(std::string_view field_name) const {
    const auto found = std::ranges::find(fields, field_name, &Field::name);
    return found == fields.end() ? nullptr : &*found;
}

const Layout* find_layout(std::string_view name) {
    static const std::vector<Layout> layouts = all_layouts();
    const auto found = std::ranges::find(layouts, name, &Layout::name);
    return found == layouts.end() ? nullptr : &*found;
}

}  // namespace weir::object
