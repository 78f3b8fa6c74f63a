// Which addresses are probing both our network and a partner's? Each owner's agent gathers suspects at its own hosts,
// and the two compare them at a rendezvous. Only those that both have go home.
#include "syn.h"

const volatile __u64 least_connections = 100;

/// Carried. It counts connections, by client.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct in6_addr);
    __type(value, __u64);
} suspects SEC(".maps");

/// The meeting map. Each agent puts 1 for each of its suspects, and the host adds them up.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 16384);
    __type(key, struct in6_addr);
    __type(value, __u32);
} accusers SEC(".maps");

/// The outcome.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 8192);
    __type(key, struct in6_addr);
    __type(value, __u32);
} common SEC(".maps");

SEC("xdp")
int count_clients(struct xdp_md* context) {
    struct weir_packet packet;
    if (!opens_connection(context, &packet)) return XDP_PASS;
    const struct in6_addr client = packet.flow.src;
    count_one(&suspects, &client);
    return XDP_PASS;
}

WEIR_SIFT(suspects, client, connections) {
    if (*connections < least_connections) return false;
    bpf_map_update_elem(&accusers, client, &(__u32){1}, BPF_ANY);
    return true;
}

WEIR_SIFT(accusers, client, count) {
    if (*count > 1) bpf_map_update_elem(&common, client, count, BPF_ANY);
    return true;
}

WEIR_LICENSE;
