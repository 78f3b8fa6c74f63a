// What the agents that watch for new connections share.
#pragma once

#include "weir_agent.h"

/// Whether the packet asks for a TCP connection. If so, it has been parsed.
static __always_inline bool opens_connection(const struct xdp_md* context, struct weir_packet* packet) {
    return weir_parse(weir_xdp_frame(context), packet) && weir_has_header(packet, IPPROTO_TCP) &&
           (packet->tcp_flags & (WEIR_SYN | WEIR_ACK)) == WEIR_SYN;
}

static __always_inline void count_one(void* map, const void* key) {
    __u64* count = weir_find_or_add(map, key, &(__u64){0});
    if (count) weir_count(count, 1);
}
