// Checks the IPv4 header checksum, and the TCP or UDP checksum over the whole segment.
#include "weir.h"

/// Where the payload is secret, a verdict may not tell of it. Then clear this.
const volatile bool drop_bad = true;

enum { max_segment = 9216, chunk_size = 128 };

enum outcome { good, bad_ipv4, bad_tcp, bad_udp, unchecked, outcome_count };

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, outcome_count);
    __type(key, enum outcome);
    __type(value, __u64);
} outcomes SEC(".maps");

/// A sum in progress, over the bytes from `start` to `end`.
struct summing {
    struct xdp_md* context;
    __u64 start;
    __u64 end;
    __u64 sum;
    __u64 cut_short;
};

static long add_chunk(__u64 index, struct summing* summing) {
    enum { carry_on, stop };
    const __u64 offset = summing->start + index * chunk_size;
    const __u64 size = weir_clamp_size(summing->end - offset, chunk_size);
    __be32 words[chunk_size / 4] __attribute__((aligned(8))) = {0};  // The zeros pad a last chunk.
    if (!weir_read_secret(weir_xdp_frame(summing->context), offset, words, size)) {
        summing->cut_short = true;
        return stop;
    }
    summing->sum += (__u32)bpf_csum_diff(NULL, 0, words, sizeof words, 0);
    return carry_on;
}

/// Judges the `size` bytes at `start`, whose checksum also covers words that add up to `seed`.
static __always_inline enum outcome judge(struct xdp_md* context, __u64 start, __u64 size, __u64 seed,
                                          enum outcome bad) {
    barrier_var(size);  // So that the number of rounds comes from the very value that was tested.
    if (size > max_segment) return unchecked;
    struct summing summing = {.context = context, .start = start, .end = start + size, .sum = seed};
    bpf_loop((size + chunk_size - 1) / chunk_size, add_chunk, &summing, 0);
    if (summing.cut_short) return unchecked;
    return weir_fold(summing.sum) == 0xffff ? good : bad;
}

/// The prefix of a mapped address adds up to 0xffff, which is zero in one's complement, so this suits IPv4 too.
static __always_inline __u64 pseudo_header_sum(struct weir_flow flow, __u16 size) {
    return weir_address_sum(flow.src) + weir_address_sum(flow.dst) + bpf_htons(flow.protocol) + bpf_htons(size);
}

static __always_inline enum outcome judge_segment(struct xdp_md* context, const struct weir_packet* packet) {
    const struct weir_frame frame = weir_xdp_frame(context);
    if (packet->fragment || packet->rerouted) return unchecked;

    __u64 size = packet->end - packet->transport;
    enum outcome bad = bad_tcp;
    if (packet->flow.protocol == IPPROTO_UDP) {
        const struct udphdr* udp = weir_peek_secret(frame, packet->transport, struct udphdr);
        if (!udp) return unchecked;
        if (udp->check == 0) return packet->ipv6 ? bad_udp : unchecked;  // Only over IPv4 may a sender leave it out.
        if (bpf_ntohs(udp->len) < sizeof *udp || bpf_ntohs(udp->len) > size) return bad_udp;
        size = bpf_ntohs(udp->len);
        bad = bad_udp;
    } else if (packet->flow.protocol != IPPROTO_TCP) {
        return unchecked;
    }
    return judge(context, packet->transport, size, pseudo_header_sum(packet->flow, size), bad);
}

SEC("xdp.frags")
int check_checksums(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse_ip(weir_xdp_frame(context), &packet)) return XDP_PASS;

    // Headers are read before any sum is, since no guarded read may depend on a secret.
    const bool has_segment = weir_parse_transport(weir_xdp_frame(context), &packet);

    enum outcome outcome = good;
    if (!packet.ipv6) outcome = judge(context, packet.network, packet.transport - packet.network, 0, bad_ipv4);
    if (outcome == good) outcome = has_segment ? judge_segment(context, &packet) : unchecked;

    __u64* count = bpf_map_lookup_elem(&outcomes, &(enum outcome){outcome});
    if (count) ++*count;
    return drop_bad && outcome != good && outcome != unchecked ? XDP_DROP : XDP_PASS;
}

WEIR_LICENSE;
