// Follows heavy traffic upstream. At each host it finds who sends the most, and if that is one of the fleet, goes
// there.
#include "weir_agent.h"

struct host {
    char name[WEIR_MAX_NAME];
};

/// The fleet's addresses, from the manifest.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, struct in6_addr);
    __type(value, struct host);
} fleet SEC(".maps");

/// Bytes, by sender. They stay behind.
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4096);
    __type(key, struct in6_addr);
    __type(value, __u64);
} senders SEC(".maps");

/// Carried, so that it never goes round in a circle.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 128);
    __type(key, __u64);
    __type(value, bool);
} visited SEC(".maps");

/// The result: each host's heaviest sender, and its bytes.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __type(key, struct in6_addr);
    __type(value, __u64);
} heaviest SEC(".maps");

struct in6_addr leader;
__u64 leaders_bytes;

SEC("xdp")
int count_senders(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse_ip(weir_xdp_frame(context), &packet)) return XDP_PASS;
    const struct in6_addr sender = packet.flow.src;
    __u64* bytes = weir_find_or_add(&senders, &sender, &(__u64){0});
    if (bytes) weir_count(bytes, packet.end - packet.network);
    return XDP_PASS;
}

WEIR_SIFT(senders, sender, bytes) {
    if (*bytes > leaders_bytes) leader = *sender, leaders_bytes = *bytes;
    return false;
}

WEIR_DEPARTURE(visit) {
    bpf_map_update_elem(&visited, &visit->host, &(bool){true}, BPF_ANY);
    if (leaders_bytes == 0) return WEIR_GO_ON;
    bpf_map_update_elem(&heaviest, &leader, &leaders_bytes, BPF_ANY);

    const struct host* source = bpf_map_lookup_elem(&fleet, &leader);
    if (!source) return WEIR_GO_ON;
    const __u64 next = weir_host(source->name);
    return bpf_map_lookup_elem(&visited, &next) ? WEIR_GO_ON : weir_go_to(visit, next);
}

WEIR_LICENSE;
