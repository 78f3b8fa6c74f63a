// Counts the connections that are asked of each port. Hosts that see the same traffic give the same counts, in whatever
// order its packets reach them, so it suits a vote.
#include "syn.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 65536);
    __type(key, __be16);
    __type(value, __u64);
} connections SEC(".maps");

SEC("xdp")
int count_connections(struct xdp_md* context) {
    struct weir_packet packet;
    if (opens_connection(context, &packet)) count_one(&connections, &(__be16){packet.flow.dst_port});
    return XDP_PASS;
}

WEIR_LICENSE;
