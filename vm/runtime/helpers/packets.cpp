// The helpers that read, write, reshape and redirect a packet. Bytes that the capture cut off cannot be touched.

#include <linux/if_packet.h>
#include <linux/pkt_cls.h>

#include "vm/runtime/helpers/implementation.hpp"

namespace weir::helpers {
namespace {

// The kernel's limits on x86-64. It keeps 320 bytes of its own after a packet, and 40 at the start of XDP's headroom.
constexpr uint32_t max_socket_buffer = 16384 - 320;
constexpr uint32_t xdp_buffer_end = 4096 - 320;
constexpr int64_t xdp_reserved_headroom = 40;

constexpr uint32_t ipv4_header_size = 20, ipv6_header_size = 40;
/// BPF_F_ADJ_ROOM_DECAP_L3_IPV4 and _IPV6, from Linux 6.3.
constexpr uint64_t unwraps_ipv4 = 1 << 7, unwraps_ipv6 = 1 << 8;

int copy_out(Bytes from, uint64_t offset, uint8_t* to, uint32_t size, int error) {
    const bool fits = offset + size <= from.size();
    fits ? std::memcpy(to, from.data() + offset, size) : std::memset(to, 0, size);
    return fits ? 0 : error;
}

int copy_in(Frame& frame, uint32_t offset, const uint8_t* from, uint32_t size, int error) {
    uint8_t* const to = frame.writable(offset, size);
    if (to) std::memcpy(to, from, size);
    return to ? 0 : error;
}

int load_bytes(Frame& frame, uint32_t offset, uint8_t* to, uint32_t size) {
    return copy_out(frame.bytes(), offset, to, size, -EFAULT);
}

int load_bytes_relative(Frame& frame, uint32_t offset, uint8_t* to, uint32_t size, uint32_t header) {
    const bool is_valid = offset <= 0xffff && (header == BPF_HDR_START_MAC || header == BPF_HDR_START_NET);
    const uint64_t start = header == BPF_HDR_START_NET ? frame.network_offset : 0;
    return copy_out(is_valid ? frame.from_link_header() : Bytes(), start + offset, to, size, -EFAULT);
}

int set_hash(Frame& frame, uint32_t hash) {
    frame.metadata().hash = hash;
    return 0;
}

int clear_hash(Frame& frame) { return set_hash(frame, 0); }

int store_bytes(Frame& frame, uint32_t offset, const uint8_t* from, uint32_t size, uint64_t flags) {
    if (flags & ~uint64_t{BPF_F_RECOMPUTE_CSUM | BPF_F_INVALIDATE_HASH}) return -EINVAL;
    const int error = copy_in(frame, offset, from, size, -EFAULT);
    return error == 0 && (flags & BPF_F_INVALIDATE_HASH) ? clear_hash(frame) : error;
}

int pull_data(Frame& frame, uint32_t size) { return size <= frame.length() ? 0 : -ENOMEM; }

int push_tag(Frame& frame, uint16_t protocol, uint16_t tag) {
    frame.own();  // Only then does the frame count as changed.
    Metadata& metadata = frame.metadata();
    if (metadata.vlan_present) {
        if (frame.bytes().size() < ether::type_offset || frame.length() > max_packet_size) return -ENOMEM;
        frame.put_tag_back();
    }
    metadata.vlan_present = 1;
    metadata.vlan_protocol = ether::is_tag(protocol) ? protocol : ether::customer_tag;
    metadata.vlan_tag = tag;
    return 0;
}

/// Drops the outer tag, wherever it is, and moves the next one to the metadata.
int pop_tag(Frame& frame) {
    const auto take_any = [&] { return !ether::is_tag(frame.metadata().protocol) || frame.take_tag(); };
    if (!frame.metadata().vlan_present && !take_any()) return -ENOMEM;
    frame.forget_tag();
    return take_any() ? 0 : -ENOMEM;
}

/// Inserts bytes, or with a negative `growth` removes them.
int splice(Frame& frame, uint32_t offset, int32_t growth) {
    if (offset + std::max(-growth, 0) > frame.bytes().size()) return -ENOMEM;
    growth < 0 ? frame.remove(offset, -growth) : frame.insert(offset, growth);
    return 0;
}

int change_protocol(Frame& frame, uint16_t protocol, uint64_t flags) {
    if (flags != 0) return -EINVAL;
    const uint32_t old = frame.metadata().protocol;
    const bool grows = old == ether::ipv4 && protocol == ether::ipv6;
    const bool shrinks = old == ether::ipv6 && protocol == ether::ipv4;
    if (!grows && !shrinks) return -not_supported;
    constexpr int32_t growth = ipv6_header_size - ipv4_header_size;
    if (const int error = splice(frame, frame.network_offset, grows ? growth : -growth)) return error;
    frame.metadata().protocol = protocol;
    return clear_hash(frame);
}

int change_type(Frame& frame, uint32_t type) {
    if (type > PACKET_OTHERHOST) return -EINVAL;
    frame.metadata().packet_type = type;
    return 0;
}

int change_tail(Frame& frame, uint32_t length, uint64_t flags) {
    if (flags != 0 || length > max_socket_buffer || length < frame.network_offset) return -EINVAL;
    if (frame.encapsulated) return -not_supported;
    frame.set_length(length);
    return 0;
}

int change_head(Frame& frame, uint32_t growth, uint64_t flags) {
    if (flags != 0 || uint64_t{frame.length()} + growth > max_socket_buffer) return -EINVAL;
    frame.insert(0, growth);
    frame.network_offset += growth;
    return 0;
}

constexpr bool has_both(uint64_t flags, uint64_t a, uint64_t b) { return (flags & a) && (flags & b); }

int grow_room(Frame& frame, uint32_t offset, int32_t size, uint64_t flags) {
    if (flags & (unwraps_ipv4 | unwraps_ipv6)) return -EINVAL;
    if (uint64_t{frame.length()} + size > max_socket_buffer) return -not_supported;
    const bool wraps = flags & (BPF_F_ADJ_ROOM_ENCAP_L3_IPV4 | BPF_F_ADJ_ROOM_ENCAP_L3_IPV6);
    if (!wraps) return splice(frame, offset, size);

    const uint8_t inner_link_size = flags >> BPF_ADJ_ROOM_ENCAP_L2_SHIFT;
    if (has_both(flags, BPF_F_ADJ_ROOM_ENCAP_L3_IPV4, BPF_F_ADJ_ROOM_ENCAP_L3_IPV6) ||
        has_both(flags, BPF_F_ADJ_ROOM_ENCAP_L4_GRE, BPF_F_ADJ_ROOM_ENCAP_L4_UDP) ||
        ((flags & BPF_F_ADJ_ROOM_ENCAP_L2_ETH) && inner_link_size < ether::header_size))
        return -EINVAL;
    if (frame.encapsulated) return -EALREADY;
    if (inner_link_size > size) return -EINVAL;
    if (const int error = splice(frame, offset, size)) return error;
    frame.encapsulated = true;
    frame.metadata().protocol = flags & BPF_F_ADJ_ROOM_ENCAP_L3_IPV6 ? ether::ipv6 : ether::ipv4;
    return 0;
}

uint32_t header_size_of(uint32_t protocol) { return protocol == ether::ipv4 ? ipv4_header_size : ipv6_header_size; }

int shrink_room(Frame& frame, uint32_t offset, int32_t size, uint64_t flags) {
    if (has_both(flags, unwraps_ipv4, unwraps_ipv6)) return -EINVAL;
    uint32_t protocol = frame.metadata().protocol;
    if (flags & (unwraps_ipv4 | unwraps_ipv6)) protocol = flags & unwraps_ipv4 ? ether::ipv4 : ether::ipv6;
    if (frame.length() < frame.network_offset + size + header_size_of(protocol)) return -not_supported;
    if (flags & ~(BPF_F_ADJ_ROOM_FIXED_GSO | BPF_F_ADJ_ROOM_NO_CSUM_RESET | unwraps_ipv4 | unwraps_ipv6))
        return -EINVAL;
    if (const int error = splice(frame, offset, -size)) return error;
    frame.metadata().protocol = protocol;
    return 0;
}

int adjust_room(Frame& frame, int32_t growth, uint32_t mode, uint64_t flags) {
    constexpr uint64_t named_flags = 2 * unwraps_ipv6 - 1;
    constexpr uint64_t inner_link_size = uint64_t{BPF_ADJ_ROOM_ENCAP_L2_MASK} << BPF_ADJ_ROOM_ENCAP_L2_SHIFT;
    if (flags & ~(named_flags | inner_link_size)) return -EINVAL;
    if (growth > 0xfff || growth < -0xfff) return -EFAULT;
    const uint32_t protocol = frame.metadata().protocol;
    if ((protocol != ether::ipv4 && protocol != ether::ipv6) || mode > BPF_ADJ_ROOM_MAC) return -not_supported;
    const uint32_t offset = frame.network_offset + (mode == BPF_ADJ_ROOM_NET ? header_size_of(protocol) : 0);
    return growth < 0 ? shrink_room(frame, offset, -growth, flags) : grow_room(frame, offset, growth, flags);
}

int xdp_range_error(uint32_t offset, uint32_t size) { return offset > 0xffff || size > 0xffff ? -EFAULT : -EINVAL; }

int xdp_load_bytes(Frame& frame, uint32_t offset, uint8_t* to, uint32_t size) {
    return copy_out(frame.bytes(), offset, to, size, xdp_range_error(offset, size));
}

int xdp_store_bytes(Frame& frame, uint32_t offset, const uint8_t* from, uint32_t size) {
    return copy_in(frame, offset, from, size, xdp_range_error(offset, size));
}

bool has_headroom(Frame& frame, int64_t distance) { return frame.headroom() + distance >= xdp_reserved_headroom; }

int xdp_adjust_head(Frame& frame, int32_t distance) {
    if (!has_headroom(frame, distance) || int64_t{distance} + ether::header_size > std::ssize(frame.bytes()))
        return -EINVAL;
    frame.move_head(distance);
    return 0;
}

int xdp_adjust_meta(Frame& frame, int32_t distance) {
    const int64_t size = int64_t{frame.meta_size()} - distance;
    if (!has_headroom(frame, distance) || size < 0) return -EINVAL;
    if (size % 4 != 0 || size > UINT8_MAX) return -EACCES;
    frame.move_meta(distance);
    return 0;
}

int xdp_adjust_tail(Frame& frame, int32_t growth) {
    const int64_t length = int64_t{frame.length()} + growth;
    if (length < ether::header_size) return -EINVAL;
    if (growth > 0 && frame.headroom() + frame.meta_size() + length > xdp_buffer_end) return -EINVAL;
    frame.set_length(length);
    return 0;
}

uint32_t xdp_length(Frame& frame) { return frame.length(); }

// There are no devices, so a redirection is only its verdict.

int tc_redirect(bool is_valid) { return is_valid ? TC_ACT_REDIRECT : TC_ACT_SHOT; }

int redirect(uint32_t, uint64_t flags, Environment& environment) {
    if (environment.frame.hook().bit == at_xdp) return flags == 0 ? XDP_REDIRECT : XDP_ABORTED;
    return tc_redirect(flags <= BPF_F_INGRESS);
}

int redirect_to_neighbour(uint32_t, const uint8_t*, uint32_t size, uint64_t flags) {
    return tc_redirect(flags == 0 && (size == 0 || size >= sizeof(bpf_redir_neigh)));
}

int redirect_to_peer(uint32_t, uint64_t flags) { return tc_redirect(flags == 0); }
int redirect_clone(Frame&, uint32_t, uint64_t flags) { return flags <= BPF_F_INGRESS ? 0 : -EINVAL; }

constexpr Implementation packet_table[] = {
    {BPF_FUNC_skb_load_bytes, adapted<load_bytes>},
    {BPF_FUNC_skb_load_bytes_relative, adapted<load_bytes_relative>},
    {BPF_FUNC_skb_store_bytes, adapted<store_bytes>},
    {BPF_FUNC_skb_pull_data, adapted<pull_data>},
    {BPF_FUNC_skb_vlan_push, adapted<push_tag>},
    {BPF_FUNC_skb_vlan_pop, adapted<pop_tag>},
    {BPF_FUNC_skb_change_proto, adapted<change_protocol>},
    {BPF_FUNC_skb_change_type, adapted<change_type>},
    {BPF_FUNC_skb_change_tail, adapted<change_tail>},
    {BPF_FUNC_skb_change_head, adapted<change_head>},
    {BPF_FUNC_skb_adjust_room, adapted<adjust_room>},
    {BPF_FUNC_set_hash, adapted<set_hash>},
    {BPF_FUNC_set_hash_invalid, adapted<clear_hash>},
    {BPF_FUNC_xdp_load_bytes, adapted<xdp_load_bytes>},
    {BPF_FUNC_xdp_store_bytes, adapted<xdp_store_bytes>},
    {BPF_FUNC_xdp_adjust_head, adapted<xdp_adjust_head>},
    {BPF_FUNC_xdp_adjust_meta, adapted<xdp_adjust_meta>},
    {BPF_FUNC_xdp_adjust_tail, adapted<xdp_adjust_tail>},
    {BPF_FUNC_xdp_get_buff_len, adapted<xdp_length>},
    {BPF_FUNC_redirect, adapted<redirect>},
    {BPF_FUNC_redirect_neigh, adapted<redirect_to_neighbour>},
    {BPF_FUNC_redirect_peer, adapted<redirect_to_peer>},
    {BPF_FUNC_clone_redirect, adapted<redirect_clone>},
};

}  // namespace

Table for_packets() { return packet_table; }

}  // namespace weir::helpers
