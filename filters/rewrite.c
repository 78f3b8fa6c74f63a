// Translates addresses one to one, and lowers the segment size that TCP connections announce. Checksums are adjusted
// (RFC 1624), so one that was wrong stays wrong.
#include "weir.h"

/// Zero leaves the announcements alone.
const volatile __u16 max_mss = 1400;

enum { max_tcp_options = 10 };

/// Applies to sources and destinations alike. Both sides of an entry must be of one family.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 4096);
    __type(key, struct in6_addr);
    __type(value, struct in6_addr);
} translations SEC(".maps");

// A change is a number to add to a checksum's sum: the new words, plus the complement of the old.

static __always_inline __u64 change_of(__u64 old_sum, __u64 new_sum) { return new_sum + (__u16)~weir_fold(old_sum); }

static __always_inline __sum16 adjusted(__sum16 checksum, __u64 change) {
    return ~weir_fold((__u16)~checksum + change);
}

static __noinline __u64 translate(struct in6_addr* address) {
    const struct in6_addr* found = bpf_map_lookup_elem(&translations, address);
    if (!found) return 0;
    const __u64 old_sum = weir_address_sum(*address);
    *address = *found;
    return change_of(old_sum, weir_address_sum(*address));
}

/// Returns the change to the pseudo-header.
static __always_inline __u64 translate_addresses(struct weir_frame frame, const struct weir_packet* packet) {
    struct in6_addr src = packet->flow.src;
    struct in6_addr dst = packet->flow.dst;
    const __u64 src_change = translate(&src);
    const __u64 dst_change = translate(&dst);
    if (packet->ipv6) {
        struct ipv6hdr* ip = weir_peek(frame, packet->network, struct ipv6hdr);
        if (!ip) return 0;
        ip->saddr = src;
        ip->daddr = dst;
    } else {
        struct iphdr* ip = weir_peek(frame, packet->network, struct iphdr);
        if (!ip) return 0;
        ip->saddr = weir_ipv4_address(src);
        ip->daddr = weir_ipv4_address(dst);
        ip->check = adjusted(ip->check, src_change + dst_change);
    }
    return src_change + (packet->rerouted ? 0 : dst_change);
}

/// RFC 9293 section 3.2. Only the maximum segment size has this shape, but every longer option starts like it.
struct __attribute__((packed)) tcp_option {
    __u8 kind;
    __u8 length;
    __be16 mss;
};

static __always_inline __u64 clamp_mss(struct weir_frame frame, const struct weir_packet* packet) {
    enum { end_of_options, no_operation, maximum_segment_size };
    __u64 at = packet->transport + sizeof(struct tcphdr);
    for (int i = 0; i < max_tcp_options && at + sizeof(struct tcp_option) <= packet->payload; ++i) {
        struct tcp_option* option = weir_peek(frame, at, struct tcp_option);
        if (!option || option->kind == end_of_options) break;
        if (option->kind == maximum_segment_size) {
            const __be16 old = option->mss;
            const __be16 limit = bpf_htons(max_mss);
            if (option->length != sizeof *option || bpf_ntohs(old) <= bpf_ntohs(limit)) break;
            option->mss = limit;
            // At an odd offset, each byte falls in the other half of its word.
            const __u64 change = change_of(old, limit);
            return at % 2 ? change << 8 : change;
        }
        at += option->kind == no_operation ? 1 : option->length;
    }
    return 0;
}

/// The checksum that covers the pseudo-header, or null.
static __always_inline __sum16* transport_checksum(struct weir_frame frame, const struct weir_packet* packet) {
    enum { icmpv6_checksum = 2 };
    __u64 at = packet->transport;
    if (packet->later_fragment) return NULL;
    switch (packet->flow.protocol) {
    case IPPROTO_TCP: at += offsetof(struct tcphdr, check); break;
    case IPPROTO_UDP: at += offsetof(struct udphdr, check); break;
    case IPPROTO_ICMPV6: at += icmpv6_checksum; break;
    default: return NULL;
    }
    return weir_peek_bytes(frame, at, NULL, sizeof(__sum16));
}

SEC("xdp")
int rewrite_packets(struct xdp_md* context) {
    const struct weir_frame frame = weir_xdp_frame(context);
    struct weir_packet packet;
    if (!weir_parse(frame, &packet)) return XDP_PASS;

    __u64 change = translate_addresses(frame, &packet);
    if (max_mss != 0 && packet.tcp_flags & WEIR_SYN) change += clamp_mss(frame, &packet);
    if (change == 0) return XDP_PASS;

    // To UDP a checksum of zero means that there is none, and a sum of zero is sent in its other form (RFC 768).
    const bool udp = packet.flow.protocol == IPPROTO_UDP;
    __sum16* checksum = transport_checksum(frame, &packet);
    if (!checksum || (udp && *checksum == 0)) return XDP_PASS;
    *checksum = adjusted(*checksum, change);
    if (udp && *checksum == 0) *checksum = 0xffff;
    return XDP_PASS;
}

WEIR_LICENSE;
