// Drops packets from listed prefixes. The longest prefix decides, so a list can have exceptions.
#include "rules.h"

static __always_inline struct rule* rule_for(struct in6_addr address, bool ipv6) {
    if (ipv6) return bpf_map_lookup_elem(&ipv6_rules, &(struct ipv6_prefix){128, address});
    return bpf_map_lookup_elem(&ipv4_rules, &(struct ipv4_prefix){32, weir_ipv4_address(address)});
}

SEC("xdp")
int block_prefixes(struct xdp_md* context) {
    // Nothing after the IP header is read, so nothing there can get a packet past the list.
    struct weir_packet packet;
    if (!weir_parse_ip(weir_xdp_frame(context), &packet)) return XDP_PASS;

    struct rule* rule = rule_for(packet.flow.src, packet.ipv6);
    if (!rule) return XDP_PASS;
    weir_count(&rule->packets, 1);
    return rule->allow ? XDP_PASS : XDP_DROP;
}

WEIR_LICENSE;
