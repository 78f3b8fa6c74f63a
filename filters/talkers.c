// Counts the bytes that each address sends and receives. Quiet addresses make way for new ones, so busy ones stay.
#include "weir.h"

struct talker {
    __u64 bytes_sent;
    __u64 bytes_received;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 65536);
    __type(key, struct in6_addr);
    __type(value, struct talker);
} talkers SEC(".maps");

static __always_inline struct talker* talker_at(struct in6_addr address) {
    return weir_find_or_add(&talkers, &address, &(struct talker){0});
}

SEC("xdp")
int count_talkers(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse_ip(weir_xdp_frame(context), &packet)) return XDP_PASS;

    const __u64 bytes = packet.end - packet.network;
    struct talker* sender = talker_at(packet.flow.src);
    if (sender) weir_count(&sender->bytes_sent, bytes);
    struct talker* receiver = talker_at(packet.flow.dst);
    if (receiver) weir_count(&receiver->bytes_received, bytes);
    return XDP_PASS;
}

WEIR_LICENSE;
