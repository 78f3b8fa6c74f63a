// Counts UDP by source and port, and drops the ports that it is told to.
#include "common.h"

struct pair {
    __be32 source;
    __be16 port;
    __u16 unused;
};

MAP(seen, HASH, 64, struct pair, __u64);
MAP(blocked, HASH, 2, __u32, __u8);
MAP(sizes, PERCPU_ARRAY, 100, __u32, __u64);

const volatile __u8 new_ttl = 64;
__u64 others;

struct headers {
    struct ethhdr link;
    struct iphdr ip;
    struct udphdr udp;
} __attribute__((packed));

SEC("xdp")
int gate(struct xdp_md* context) {
    struct headers* headers = DATA(context);
    if ((void*)(headers + 1) > END(context) || headers->link.h_proto != bpf_htons(ETH_P_IP)) {
        ++others;
        return XDP_PASS;
    }
    __u32 size = END(context) - DATA(context);
    __u64* count = bpf_map_lookup_elem(&sizes, &size);
    if (count) ++*count;

    struct pair pair = {headers->ip.saddr, headers->udp.dest};
    bpf_map_update_elem(&seen, &pair, &(__u64){0}, BPF_NOEXIST);
    count = bpf_map_lookup_elem(&seen, &pair);
    if (count) ++*count;

    __u32 port = bpf_ntohs(pair.port);
    headers->ip.ttl = new_ttl;
    return bpf_map_lookup_elem(&blocked, &port) ? XDP_DROP : XDP_PASS;
}

WEIR_LICENSE;
