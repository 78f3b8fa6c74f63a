// Counts the TCP segments of each flow that start before its highest sequence number. It runs at tc, because XDP
// never sees what a host sends.
#include <linux/pkt_cls.h>

#include "weir.h"

struct stream {
    __u64 segments;  ///< Those that use sequence numbers: bare acknowledgements are left out.
    __u64 retransmits;
    __u32 first_sequence;
    __u32 next_sequence;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 65536);
    __type(key, struct weir_flow);
    __type(value, struct stream);
} streams SEC(".maps");

/// Sequence numbers wrap (RFC 9293 section 3.4).
static __always_inline bool before(__u32 one, __u32 other) { return (__s32)(one - other) < 0; }

static __noinline void follow(struct stream* stream, __u32 sequence, __u32 length, __u8 flags) {
    const bool reuses_ports = flags & WEIR_SYN && sequence != stream->first_sequence;
    if (reuses_ports) stream->first_sequence = stream->next_sequence = sequence;

    const bool keep_alive = length == 1 && !(flags & (WEIR_SYN | WEIR_FIN)) && sequence + 1 == stream->next_sequence;
    if (keep_alive) return;

    weir_count(&stream->segments, 1);
    if (before(sequence, stream->next_sequence)) weir_count(&stream->retransmits, 1);
    if (before(stream->next_sequence, sequence + length)) stream->next_sequence = sequence + length;
}

SEC("tc")
int count_retransmits(struct __sk_buff* skb) {
    struct weir_packet packet;
    if (!weir_parse(weir_skb_frame(skb), &packet) || !weir_has_header(&packet, IPPROTO_TCP)) return TC_ACT_UNSPEC;

    const __u32 length =
        packet.end - packet.payload + !!(packet.tcp_flags & WEIR_SYN) + !!(packet.tcp_flags & WEIR_FIN);
    if (length == 0 || packet.tcp_flags & WEIR_RST) return TC_ACT_UNSPEC;

    const struct weir_flow flow = packet.flow;
    const struct stream fresh = {.first_sequence = packet.tcp_sequence, .next_sequence = packet.tcp_sequence};
    struct stream* stream = weir_find_or_add(&streams, &flow, &fresh);
    if (stream) follow(stream, packet.tcp_sequence, length, packet.tcp_flags);
    return TC_ACT_UNSPEC;
}

WEIR_LICENSE;
