// Counts UDP packets by their first byte of payload, or by their length, and reads one more byte if it is told where.
#include "weir.h"

const volatile bool by_payload = true;
const volatile bool peeks = false;
__u32 peeked_offset;
__u64 seen, peeked_sum;

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 256);
    __type(key, __u32);
    __type(value, __u64);
} initials SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} notes SEC(".maps");

static __noinline int forget_key(__u32 key) { return bpf_map_delete_elem(&initials, &key); }

static __noinline int note_key(__u32 key) {
    __u64* count = weir_find_or_add(&initials, &key, &(__u64){0});
    if (count) weir_count(count, 1);
    return bpf_ringbuf_output(&notes, &key, sizeof key, 0);
}

SEC("xdp")
int reader(struct xdp_md* context) {
    enum { payload = 42 };
    __u8 byte = 0;
    weir_count(&seen, 1);
    if (peeks) bpf_xdp_load_bytes(context, peeked_offset, &byte, 1);
    if (peeks) weir_count(&peeked_sum, byte);
    if (peeks && !by_payload) forget_key(byte);
    if (by_payload) weir_read_secret(weir_xdp_frame(context), payload, &byte, 1);
    note_key(by_payload ? byte : bpf_xdp_get_buff_len(context));
    return XDP_PASS;
}

SEC("tc")
int translator(struct __sk_buff* skb) {
    skb->mark = 1;
    return 0;
}

struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} next SEC(".maps");

SEC("tc")
int caller(struct __sk_buff* skb) {
    bpf_tail_call(skb, &next, 0);
    return 0;
}

WEIR_LICENSE;
