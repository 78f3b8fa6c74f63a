// Counts packets twice over: in a result of each visit, and in a total that the agent carries from host to host.
#include "weir.h"

struct counter {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} here SEC(".maps"), so_far SEC(".maps");

static __always_inline void count_in(struct counter* counter) {
    __u64* packets = bpf_map_lookup_elem(counter, &(__u32){0});
    if (packets) weir_count(packets, 1);
}

SEC("xdp")
int tally(void) {
    count_in(&here);
    count_in(&so_far);
    return XDP_PASS;
}

WEIR_LICENSE;
