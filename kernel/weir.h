// Packet parsing for BPF programs, at any hook whose packets start with an Ethernet header.
//
//     const struct weir_frame frame = weir_xdp_frame(context);
//     struct weir_packet packet;
//     if (weir_parse(frame, &packet) && weir_has_header(&packet, IPPROTO_TCP)) ...
//
// Everything is inlined, so a program pays only for the fields that it reads. For assertions, see weir_assert.h.
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/tcp.h>
#include <linux/udp.h>
#include <stdbool.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/// Linux lends some helpers only to programs under the GPL.
#define WEIR_LICENSE char weir_license[] SEC("license") = "Dual BSD/GPL"

enum {
    WEIR_MAX_VLAN_TAGS = 2,
    WEIR_MAX_EXTENSIONS = 5,  ///< As many as RFC 8200 section 4.1 allows, IPsec aside.
};

enum { WEIR_FIN = 0x01, WEIR_SYN = 0x02, WEIR_RST = 0x04, WEIR_ACK = 0x10 };

/// Where a packet's bytes are. Pass it by value: the compiler then keeps only the way of reading that applies.
struct weir_frame {
    bool direct;
    void* data;
    void* end;
    void* context;
};

/// One direction of a conversation. It has no hidden padding, so it can be a map's key.
struct weir_flow {
    struct in6_addr src;  ///< An IPv4 address is mapped, as ::ffff:192.0.2.1.
    struct in6_addr dst;
    __be16 src_port;  ///< Zero unless there is a TCP or UDP header.
    __be16 dst_port;
    __u32 protocol;
};

/// Offsets count from the start of the frame. Give helpers copies of these fields, not their addresses: a struct whose
/// address is taken stays on the stack, where older kernels forget the offsets' bounds.
struct weir_packet {
    struct weir_flow flow;
    bool ipv6;
    bool fragment;        ///< Any part of a fragmented datagram.
    bool later_fragment;  ///< A part that has no transport header.
    bool rerouted;        ///< An IPv6 routing header names a final destination other than `flow.dst`.
    __u8 tcp_flags;
    __u32 tcp_sequence;
    __u64 network;
    __u64 transport;
    __u64 payload;
    __u64 end;  ///< By the IP header's length. The frame may be padded beyond this, or cut short of it.
};

/// Reads in place, so what `weir_peek` gives can be written to.
static __always_inline struct weir_frame weir_xdp_frame(const struct xdp_md* context) {
    return (struct weir_frame){.direct = true,
                               .context = (void*)context,
                               .data = (void*)(long)context->data,
                               .end = (void*)(long)context->data_end};
}

/// Reads by copying, which suits socket filters, and tc programs whose headers may lie outside the linear area.
static __always_inline struct weir_frame weir_skb_frame(struct __sk_buff* skb) {
    return (struct weir_frame){.context = skb};
}

/// The `size` bytes at `offset`, in the frame or in `buffer`, or null if the frame ends first. `size` is a constant.
static __always_inline void* weir_peek_bytes(struct weir_frame frame, __u64 offset, void* buffer, __u32 size) {
    void* start = frame.direct ? frame.data + offset : buffer;
    // Linux refuses what clang would otherwise do: check one sum and read through another, or reach a field with `|`.
    barrier_var(start);
    if (frame.direct ? start + size > frame.end : bpf_skb_load_bytes(frame.context, offset, start, size) != 0)
        return NULL;
    __builtin_assume(start != NULL);
    return start;
}

/// Copies `size` bytes from `offset`, and says whether the packet had them. Under a policy, any other read that would
/// touch a secret ends the run. This one does not, but nothing that it reads may shape what the policy keeps public.
static __always_inline bool weir_read_secret(struct weir_frame frame, __u32 offset, void* to, __u32 size) {
    enum { mark = 0x5ec2e7 };  // The helper ignores r5, so the program means the same to any other loader.
    register long r0 asm("r0");
    register const void* r1 asm("r1") = frame.context;
    register __u64 r2 asm("r2") = offset;
    register void* r3 asm("r3") = to;
    register __u64 r4 asm("r4") = size;
#define WEIR_MARKED_CALL(helper)                                    \
    asm volatile("r5 = %5; call %6"                                 \
                 : "=r"(r0), "+r"(r1), "+r"(r2), "+r"(r3), "+r"(r4) \
                 : "i"(mark), "i"(helper)                           \
                 : "r5", "memory")
    if (frame.direct)
        WEIR_MARKED_CALL(BPF_FUNC_xdp_load_bytes);
    else
        WEIR_MARKED_CALL(BPF_FUNC_skb_load_bytes);
#undef WEIR_MARKED_CALL
    return r0 == 0;
}

/// A pointer to the `type` at `offset`, or null. It lasts until the end of the enclosing block.
#define weir_peek(frame, offset, type) ((type*)weir_peek_bytes(frame, offset, &(type){0}, sizeof(type)))

/// As `weir_peek`, but to a copy that `weir_read_secret` made.
#define weir_peek_secret(frame, offset, type) ((type*)weir_secret_bytes(frame, offset, &(type){0}, sizeof(type)))

static __always_inline void* weir_secret_bytes(struct weir_frame frame, __u32 offset, void* buffer, __u32 size) {
    return weir_read_secret(frame, offset, buffer, size) ? buffer : NULL;
}

static __always_inline struct in6_addr weir_mapped_address(__be32 ipv4) {
    return (struct in6_addr){.in6_u.u6_addr32 = {0, 0, bpf_htonl(0xffff), ipv4}};
}

static __always_inline __be32 weir_ipv4_address(struct in6_addr mapped) { return mapped.in6_u.u6_addr32[3]; }

static __always_inline bool weir_parse_ipv4(struct weir_frame frame, struct weir_packet* packet) {
    enum { more_fragments = 0x2000, fragment_offset = 0x1fff };
    const struct iphdr* ip = weir_peek(frame, packet->network, struct iphdr);
    if (!ip || ip->version != 4 || ip->ihl < sizeof *ip / 4) return false;
    packet->flow.src = weir_mapped_address(ip->saddr);
    packet->flow.dst = weir_mapped_address(ip->daddr);
    packet->flow.protocol = ip->protocol;
    packet->fragment = ip->frag_off & bpf_htons(more_fragments | fragment_offset);
    packet->later_fragment = ip->frag_off & bpf_htons(fragment_offset);
    packet->transport = packet->network + ip->ihl * 4UL;
    packet->end = packet->network + bpf_ntohs(ip->tot_len);
    return true;
}

static __always_inline bool weir_parse_ipv6(struct weir_frame frame, struct weir_packet* packet) {
    const struct ipv6hdr* ip = weir_peek(frame, packet->network, struct ipv6hdr);
    if (!ip || ip->version != 6) return false;
    packet->ipv6 = true;
    packet->flow.src = ip->saddr;
    packet->flow.dst = ip->daddr;
    packet->flow.protocol = ip->nexthdr;
    packet->transport = packet->network + sizeof *ip;
    packet->end = packet->transport + bpf_ntohs(ip->payload_len);
    return true;
}

/// The type of what starts at `offset`, or 0 if the frame ends first.
static __always_inline __be16 weir_ether_type(struct weir_frame frame, __u64 offset) {
    const __be16* type = weir_peek(frame, offset - sizeof *type, __be16);
    return type ? *type : 0;
}

/// Looks through VLAN tags and reads the IP header. False if the packet is not IP, or is cut short.
static __always_inline bool weir_parse_ip(struct weir_frame frame, struct weir_packet* packet) {
    enum { tag_size = 4 };
    *packet = (struct weir_packet){.network = ETH_HLEN};
    __be16 type = weir_ether_type(frame, packet->network);
#pragma unroll
    for (int tags = 0; tags < WEIR_MAX_VLAN_TAGS; ++tags) {
        if (type != bpf_htons(ETH_P_8021Q) && type != bpf_htons(ETH_P_8021AD)) break;
        packet->network += tag_size;
        type = weir_ether_type(frame, packet->network);
    }
    if (type == bpf_htons(ETH_P_IP)) return weir_parse_ipv4(frame, packet);
    return type == bpf_htons(ETH_P_IPV6) && weir_parse_ipv6(frame, packet);
}

/// How every IPv6 extension header starts.
struct weir_extension {
    __u8 next;
    __u8 length;    ///< In 8 bytes, after the first 8. A fragment header has none.
    __be16 detail;  ///< A fragment's offset and flags, or a route's type and the segments left.
};

static __always_inline bool weir_at_extension(const struct weir_packet* packet) {
    const __u32 next = packet->flow.protocol;
    return (next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_FRAGMENT ||
            next == IPPROTO_DSTOPTS) &&
           !packet->later_fragment;
}

static __always_inline bool weir_skip_extension(struct weir_frame frame, struct weir_packet* packet) {
    enum { more_fragments = 0x0001, fragment_offset = 0xfff8, segments_left = 0x00ff };
    const struct weir_extension* header = weir_peek(frame, packet->transport, struct weir_extension);
    if (!header) return false;
    if (packet->flow.protocol == IPPROTO_FRAGMENT) {
        if (header->detail & bpf_htons(more_fragments | fragment_offset)) packet->fragment = true;
        packet->later_fragment = header->detail & bpf_htons(fragment_offset);
        packet->transport += 8;
    } else {
        if (packet->flow.protocol == IPPROTO_ROUTING && header->detail & bpf_htons(segments_left))
            packet->rerouted = true;
        packet->transport += 8 + header->length * 8UL;
    }
    packet->flow.protocol = header->next;
    return true;
}

static __always_inline bool weir_skip_extensions(struct weir_frame frame, struct weir_packet* packet) {
#pragma unroll  // Linux 6.1 refuses the loop as clang lays it out.
    for (int count = 0; count < WEIR_MAX_EXTENSIONS; ++count)
        if (!weir_at_extension(packet) || !weir_skip_extension(frame, packet)) break;
    return !weir_at_extension(packet);
}

static __always_inline bool weir_parse_tcp(struct weir_frame frame, struct weir_packet* packet) {
    enum { flags_offset = 13 };
    const struct tcphdr* tcp = weir_peek(frame, packet->transport, struct tcphdr);
    if (!tcp || tcp->doff < sizeof *tcp / 4) return false;
    packet->flow.src_port = tcp->source;
    packet->flow.dst_port = tcp->dest;
    packet->tcp_flags = ((const __u8*)tcp)[flags_offset];
    packet->tcp_sequence = bpf_ntohl(tcp->seq);
    packet->payload += tcp->doff * 4UL;
    return true;
}

static __always_inline bool weir_parse_udp(struct weir_frame frame, struct weir_packet* packet) {
    const struct udphdr* udp = weir_peek(frame, packet->transport, struct udphdr);
    if (!udp) return false;
    packet->flow.src_port = udp->source;
    packet->flow.dst_port = udp->dest;
    packet->payload += sizeof *udp;
    return true;
}

/// Whether a parsed packet has the header of `protocol`, which is IPPROTO_TCP or IPPROTO_UDP.
static __always_inline bool weir_has_header(const struct weir_packet* packet, __u32 protocol) {
    return packet->flow.protocol == protocol && !packet->later_fragment;
}

/// After `weir_parse_ip`, looks through extension headers and reads the TCP or UDP header if there is one. False if a
/// header is malformed or cut short. Otherwise `payload` is at most `end`.
static __always_inline bool weir_parse_transport(struct weir_frame frame, struct weir_packet* packet) {
    if (packet->ipv6 && !weir_skip_extensions(frame, packet)) return false;
    packet->payload = packet->transport;
    if (weir_has_header(packet, IPPROTO_TCP) && !weir_parse_tcp(frame, packet)) return false;
    if (weir_has_header(packet, IPPROTO_UDP) && !weir_parse_udp(frame, packet)) return false;
    return packet->payload <= packet->end;
}

/// Both steps.
static __always_inline bool weir_parse(struct weir_frame frame, struct weir_packet* packet) {
    return weir_parse_ip(frame, packet) && weir_parse_transport(frame, packet);
}

/// The smaller of two sizes above 0, such that Linux 6.1, which learns nothing from `!= 0`, lets a helper have it.
static __always_inline __u64 weir_clamp_size(__u64 size, __u64 limit) {
    __u64 last = size - 1;
    barrier_var(last);
    if (last >= limit) last = limit - 1;
    barrier_var(last);
    return last + 1;
}

/// The value for `key`, which is added as `initial` if it is missing. Null if the map is full.
static __always_inline void* weir_find_or_add(void* map, const void* key, const void* initial) {
    void* value = bpf_map_lookup_elem(map, key);
    if (value) return value;
    bpf_map_update_elem(map, key, initial, BPF_NOEXIST);  // If another CPU adds it first, its counts must stay.
    return bpf_map_lookup_elem(map, key);
}

/// Adds to a counter that other CPUs share.
static __always_inline void weir_count(__u64* counter, __u64 amount) { __sync_fetch_and_add(counter, amount); }

/// Reduces a sum of 16-bit or 32-bit words to their 16-bit one's complement sum (RFC 1071).
static __always_inline __u16 weir_fold(__u64 sum) {
    sum = (sum & 0xffffffff) + (sum >> 32);
    sum = (sum & 0xffff) + (sum >> 16);
    sum = (sum & 0xffff) + (sum >> 16);
    return sum + (sum >> 16);
}

/// What an address adds to a checksum, before folding.
static __always_inline __u64 weir_address_sum(struct in6_addr address) {
    const __be32* words = address.in6_u.u6_addr32;
    return (__u64)words[0] + words[1] + words[2] + words[3];
}
