#include "weir.h"

struct total {
    __u64 packets, bytes;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct total);
} totals SEC(".maps");

SEC("xdp")
int count(struct xdp_md* context) {
    const __u32 key = 0;
    struct total* total = bpf_map_lookup_elem(&totals, &key);
    if (!total) return XDP_PASS;
    weir_count(&total->packets, 1);
    weir_count(&total->bytes, context->data_end - context->data);
    return XDP_PASS;
}

WEIR_LICENSE;
