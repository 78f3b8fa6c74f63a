// Lists each source that tries to connect to a port where nothing should be. It drops nothing itself: it is the first
// stage of a pipeline, and fills the maps that blocklist.c reads.
#include "rules.h"

const volatile __u16 trap_port = 23;

/// Attempts from sources that found the list full.
__u64 unlisted;

/// A rule that covers the source already is left to decide, so a forged packet cannot get an allowed prefix blocked.
static __always_inline void list(void* rules, const void* source) {
    if (!weir_find_or_add(rules, source, &(struct rule){0})) weir_count(&unlisted, 1);
}

SEC("xdp")
int list_intruders(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse(weir_xdp_frame(context), &packet)) return XDP_PASS;
    if ((packet.tcp_flags & (WEIR_SYN | WEIR_ACK)) != WEIR_SYN || packet.flow.dst_port != bpf_htons(trap_port))
        return XDP_PASS;

    if (packet.ipv6)
        list(&ipv6_rules, &(struct ipv6_prefix){128, packet.flow.src});
    else
        list(&ipv4_rules, &(struct ipv4_prefix){32, weir_ipv4_address(packet.flow.src)});
    return XDP_PASS;
}

WEIR_LICENSE;
