// Who has connected that no earlier visit saw? Each host's cabinet remembers its clients from one journey to the next.
#include "syn.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, struct in6_addr);
    __type(value, bool);
} known SEC(".maps");

/// Connections, by client.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, struct in6_addr);
    __type(value, __u64);
} newcomers SEC(".maps");

SEC("xdp")
int count_clients(struct xdp_md* context) {
    struct weir_packet packet;
    if (!opens_connection(context, &packet)) return XDP_PASS;
    const struct in6_addr client = packet.flow.src;
    count_one(&newcomers, &client);
    return XDP_PASS;
}

/// Once the cabinet is full, all that it does not have stay newcomers.
WEIR_SIFT(newcomers, client, connections) {
    if (bpf_map_lookup_elem(&known, client)) return false;
    bpf_map_update_elem(&known, client, &(bool){true}, BPF_ANY);
    return true;
}

WEIR_LICENSE;
