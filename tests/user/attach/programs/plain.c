// For the benchmark, and as another tool's program: next to no work, and one map.
#include "weir.h"

struct totals {
    __u64 packets;
    __u64 bytes;
};

#ifndef ENTRIES
#define ENTRIES 1
#endif

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, ENTRIES);
    __type(key, __u32);
    __type(value, struct totals);
} table SEC(".maps");

SEC("xdp")
int plain_xdp(struct xdp_md* context) { return context->ingress_ifindex != 0 ? XDP_PASS : XDP_DROP; }

SEC("tc")
int plain_tc(struct __sk_buff* skb) { return skb->len != 0 ? -1 : 2; }

WEIR_LICENSE;
