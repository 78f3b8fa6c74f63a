// Programs that say something, or need to be told something.
#include "common.h"

struct note {
    __u32 size;
    __be16 port;
    __u16 unused;
};
const struct note* keep_the_type;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, 4);
    __uint(value_size, 4);
} samples SEC(".maps");

__u32 answer;

SEC("tc")
int events(struct __sk_buff* skb) {
    struct note note = {skb->len};
    bpf_skb_load_bytes(skb, 36, &note.port, 2);
    bpf_ringbuf_output(&ring, &note, sizeof note, 0);
    bpf_perf_event_output(skb, &samples, 12ULL << 32 | BPF_F_CURRENT_CPU, &note, sizeof note);
    return TC_ACT_OK;
}

SEC("tc")
int prints(struct __sk_buff* skb) {
    bpf_printk("%u bytes %s\n", skb->len, "\033[2J");
    return TC_ACT_OK;
}

SEC("tc")
int rolls(struct __sk_buff* skb) {
    answer = bpf_get_prandom_u32();
    return TC_ACT_OK;
}

SEC("tc")
int tells_time(struct __sk_buff* skb) {
    answer = bpf_ktime_get_ns() % 1000000000;
    return TC_ACT_OK;
}

SEC("xdp")
int routes(struct xdp_md* context) {
    struct bpf_fib_lookup route = {};
    if (bpf_fib_lookup(context, &route, sizeof route, 0) != BPF_FIB_LKUP_RET_SUCCESS) return XDP_DROP;
    answer = route.ifindex;
    return XDP_TX;
}

SEC("tc")
int reads_too_far(struct __sk_buff* skb) { return *(__u8*)DATA(skb); }

// The kernel lends bpf_perf_event_output only to programs under the GPL, which weir does not ask for.
#ifdef PROPRIETARY
char terms[] SEC("license") = "Proprietary";
#else
WEIR_LICENSE;
#endif
