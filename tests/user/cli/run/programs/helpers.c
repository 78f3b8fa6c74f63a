// Each program leaves what its helpers returned in `results`, so that engines can be compared.
#include "common.h"

struct result {
    __u32 line;
    __s32 value;
};
MAP(results, HASH, 1 << 16, struct result, __u64);

static __noinline void record(__u32 line, __s32 value) {
    struct result result = {line, value};
    bpf_map_update_elem(&results, &result, &(__u64){0}, BPF_NOEXIST);
    __u64* count = bpf_map_lookup_elem(&results, &result);
    if (count) ++*count;
}
#define RECORD(value) record(__LINE__, value)

/// Varies from packet to packet.
#define SIZE(context) ((__u32)(END(context) - DATA(context)))

SEC("xdp")
int xdp_reshapes(struct xdp_md* context) {
    const __u32 size = SIZE(context);
    __u64 word = 0x0123456789abcdef;
    RECORD(bpf_xdp_adjust_head(context, size % 2 ? size % 64 : -8));
    RECORD(bpf_xdp_store_bytes(context, 0, &word, sizeof word));
    RECORD(bpf_xdp_adjust_tail(context, size % 90 - 70));
    RECORD(bpf_xdp_adjust_head(context, -300));
    RECORD(bpf_xdp_adjust_tail(context, 4000));
    RECORD(bpf_xdp_load_bytes(context, 60, &word, sizeof word));
    RECORD(bpf_xdp_get_buff_len(context));
    RECORD(context->ingress_ifindex);
    return size % 3 ? XDP_TX : bpf_redirect(1, size % 2);
}

SEC("tc")
int tc_rewrites(struct __sk_buff* skb) {
    __u32 before = 0, after = 0x0a0b0c0d;
    RECORD(bpf_skb_pull_data(skb, 80));
    RECORD(bpf_skb_load_bytes(skb, 26, &before, 4));
    RECORD(bpf_skb_store_bytes(skb, 26, &after, 4, 0));
    RECORD(bpf_skb_store_bytes(skb, 100, &after, 4, 0));
    RECORD(bpf_l3_csum_replace(skb, 24, before, after, 4));
    RECORD(bpf_l4_csum_replace(skb, 50, before, after, BPF_F_PSEUDO_HDR | 4));
    RECORD(bpf_l4_csum_replace(skb, 40, 0, bpf_csum_diff(&before, 4, &after, 4, 0), BPF_F_MARK_MANGLED_0));
    RECORD(bpf_l3_csum_replace(skb, 24, 1, 2, 3));
    return TC_ACT_PIPE;
}

SEC("tc")
int tc_reshapes(struct __sk_buff* skb) {
    const __u32 size = skb->len;
    switch (size % 5) {
    case 0: RECORD(bpf_skb_change_tail(skb, size % 200, 0)); break;
    case 1: RECORD(bpf_skb_change_head(skb, 14, 0)); break;
    case 2: RECORD(bpf_skb_adjust_room(skb, 8, size % 2 ? BPF_ADJ_ROOM_MAC : BPF_ADJ_ROOM_NET, 0)); break;
    case 3: RECORD(bpf_skb_adjust_room(skb, -8, size % 2 ? BPF_ADJ_ROOM_MAC : BPF_ADJ_ROOM_NET, 0)); break;
    case 4: RECORD(bpf_skb_change_proto(skb, bpf_htons(size % 2 ? ETH_P_IP : ETH_P_IPV6), 0)); break;
    }
    RECORD(skb->len - size);
    return TC_ACT_OK;
}

SEC("tc")
int tc_retags(struct __sk_buff* skb) {
    if (skb->len % 2) RECORD(bpf_skb_vlan_pop(skb));
    if (skb->len % 3) RECORD(bpf_skb_vlan_push(skb, bpf_htons(ETH_P_8021AD), 7));
    RECORD(skb->vlan_tci);
    RECORD(skb->protocol);
    return TC_ACT_UNSPEC;
}

SEC("tc")
int tc_redirects(struct __sk_buff* skb) {
    RECORD(bpf_redirect(1, skb->len % 4));
    return bpf_redirect(1, 0);
}

static __always_inline void record_context(struct __sk_buff* skb) {
    __u16 word = 0;
    RECORD(skb->len);
    RECORD(skb->protocol);
    RECORD(skb->pkt_type);
    RECORD(skb->ifindex);
    RECORD(skb->cb[0] | skb->cb[1] | skb->mark | skb->priority);
    RECORD(bpf_skb_load_bytes(skb, 12, &word, 2) ?: word);
    RECORD(bpf_skb_load_bytes_relative(skb, 0, &word, 2, BPF_HDR_START_NET) ?: word);
    RECORD(bpf_skb_load_bytes_relative(skb, 12, &word, 2, BPF_HDR_START_MAC) ?: word);
}

SEC("tc")
int tc_context(struct __sk_buff* skb) {
    record_context(skb);
    RECORD(skb->tstamp);
    RECORD(SIZE(skb));
    return TC_ACT_OK;
}

SEC("socket")
int socket_context(struct __sk_buff* skb) {
    record_context(skb);
    RECORD(skb->vlan_present ? skb->vlan_tci + skb->vlan_proto : -1);
    return skb->len % 100;
}

SEC("cgroup_skb/ingress")
int cgroup_context(struct __sk_buff* skb) {
    record_context(skb);
    RECORD(SIZE(skb));
    return skb->len & 1;
}

MAP(table, HASH, 8, __u32, __u32);
MAP(row, ARRAY, 8, __u32, __u32);
MAP(own_table, PERCPU_HASH, 8, __u32, __u32);
QUEUE(line, QUEUE, 4);
QUEUE(pile, STACK, 4);

static __always_inline void try_table(void* map, __u32 size) {
    __u32 key = size % 13, gone = size % 11;
    RECORD(bpf_map_update_elem(map, &key, &size, size % 5));
    RECORD(bpf_map_lookup_elem(map, &gone) != 0);
    if (size % 7 == 0) RECORD(bpf_map_delete_elem(map, &gone));
}

static __always_inline void try_queue(void* map, __u32 size) {
    __u32 value = 1;
    RECORD(bpf_map_peek_elem(map, &value) ?: value);
    RECORD(size % 2 ? bpf_map_pop_elem(map, &value) : bpf_map_push_elem(map, &size, size % 3));
    RECORD(value);
}

SEC("xdp")
int map_errors(struct xdp_md* context) {
    const __u32 size = SIZE(context);
    try_table(&table, size);
    try_table(&row, size);
    try_table(&own_table, size);
    try_queue(&line, size);
    try_queue(&pile, size);
    return XDP_PASS;
}

struct total {
    __u32 packets;
    struct bpf_spin_lock lock;
    __u64 sum;
};
MAP(totals, ARRAY, 1, __u32, struct total);

static long add_round(__u32 round, void* sum) {
    *(__u64*)sum += round;
    return round == 20;
}

SEC("xdp")
int locks_and_loops(struct xdp_md* context) {
    __u64 sum = 0;
    RECORD(bpf_loop(SIZE(context) % 32, add_round, &sum, 0));
    struct total* total = bpf_map_lookup_elem(&totals, &(__u32){0});
    if (!total) return XDP_ABORTED;
    bpf_spin_lock(&total->lock);
    ++total->packets;
    total->sum += sum;
    bpf_spin_unlock(&total->lock);
    return XDP_PASS;
}

WEIR_LICENSE;
