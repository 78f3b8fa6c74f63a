// Tail calls and a map of maps, partly filled in here.
#include "common.h"

struct counters {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} left SEC(".maps"), right SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 2);
    __type(key, __u32);
    __array(values, struct counters);
} sides SEC(".maps") = {.values = {&left}};

int drop(struct xdp_md*), again(struct xdp_md*);

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 4);
    __type(key, __u32);
    __array(values, int(struct xdp_md*));
} stages SEC(".maps") = {.values = {[1] = drop, [2] = again}};

__u64 rounds;

SEC("xdp")
int drop(struct xdp_md* context) { return XDP_DROP; }

SEC("xdp")
int again(struct xdp_md* context) {
    ++rounds;
    bpf_tail_call(context, &stages, 2);
    return XDP_TX;
}

SEC("xdp")
int start(struct xdp_md* context) {
    __u32 size = END(context) - DATA(context);
    void* side = bpf_map_lookup_elem(&sides, &(__u32){size % 2});
    __u64* count = side ? bpf_map_lookup_elem(side, &(__u32){0}) : 0;
    if (count) ++*count;
    bpf_tail_call(context, &stages, size % 5);
    return XDP_PASS;
}

WEIR_LICENSE;
