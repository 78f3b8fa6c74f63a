// Programs that each need something of the loader.
#include <linux/pkt_cls.h>

#include "weir.h"

SEC("xdp")
int second_stage(struct xdp_md* context) { return context->ingress_ifindex != 0 ? XDP_DROP : XDP_PASS; }

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 2);
    __type(key, __u32);
    __array(values, int(struct xdp_md*));
} stages SEC(".maps") = {.values = {[1] = second_stage}};

SEC("xdp")
int first_stage(struct xdp_md* context) {
    bpf_tail_call(context, &stages, bpf_xdp_get_buff_len(context) % 2);
    return XDP_PASS;
}

// The kernel goes on to the next program after this verdict.
SEC("tc")
int pipes(struct __sk_buff* skb) { return skb->len != 0 ? TC_ACT_PIPE : TC_ACT_SHOT; }

// Only egress allows 2, and weir has one hook for both directions.
SEC("cgroup_skb/ingress")
int congested(struct __sk_buff* skb) { return skb->len != 0 ? 2 : 1; }

SEC("xdp")
int unsafe(struct xdp_md* context) { return *(int*)(long)context->data; }

WEIR_LICENSE;
