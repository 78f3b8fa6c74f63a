// Counts the packets and bytes of each flow.
#include "weir.h"

struct totals {
    __u64 packets;
    __u64 bytes;
};

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 131072);
    __type(key, struct weir_flow);
    __type(value, struct totals);
} flows SEC(".maps");

/// Packets of flows that found the map full.
__u64 uncounted;

SEC("xdp")
int count_flows(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse(weir_xdp_frame(context), &packet)) return XDP_PASS;

    const struct weir_flow flow = packet.flow;
    struct totals* totals = weir_find_or_add(&flows, &flow, &(struct totals){0});
    if (totals) {
        weir_count(&totals->packets, 1);
        weir_count(&totals->bytes, packet.end - packet.network);
    } else {
        weir_count(&uncounted, 1);
    }
    return XDP_PASS;
}

WEIR_LICENSE;
