// Counts packets by their length at any hook, and drops those of one length.
#include <linux/pkt_cls.h>

#include "weir.h"

#ifndef LENGTHS
#define LENGTHS 2048
#endif

const volatile __u32 dropped_length = 0;
__u64 seen;
__u32 knob = 7;

struct count {
    __u32 packets;
    __u32 bytes;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(max_entries, LENGTHS);
    __type(key, __u32);
    __type(value, struct count);
} lengths SEC(".maps");

struct drop {
    __u32 length;
};

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} drops SEC(".maps");
const struct drop* drop_type;

static __attribute__((noinline)) bool keeps(__u32 length) {
    __sync_fetch_and_add(&seen, 1);
    struct count* count = weir_find_or_add(&lengths, &length, &(struct count){0});
    if (count) *count = (struct count){count->packets + 1, count->bytes + length};
    if (length == dropped_length) bpf_ringbuf_output(&drops, &(struct drop){length}, sizeof(struct drop), 0);
    return length != dropped_length;
}

SEC("xdp")
int meter_xdp(struct xdp_md* context) { return keeps(bpf_xdp_get_buff_len(context)) ? XDP_PASS : XDP_DROP; }

SEC("tc")
int meter_tc(struct __sk_buff* skb) { return keeps(skb->len) ? TC_ACT_UNSPEC : TC_ACT_SHOT; }

SEC("socket")
int meter_socket(struct __sk_buff* skb) { return keeps(skb->len) ? 100 : 0; }

SEC("cgroup_skb/ingress")
int meter_cgroup(struct __sk_buff* skb) { return keeps(skb->len); }

WEIR_LICENSE;
