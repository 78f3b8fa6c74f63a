#include "vm/runtime/frame.hpp"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <sys/socket.h>

namespace weir {
namespace {

constexpr uint32_t loopback_index = 1;

/// As loopback sees it, whose own address is all zeros.
uint32_t packet_type(const uint8_t* header) {
    constexpr uint64_t broadcast = 0xffff'ffff'ffff;
    const uint64_t destination = load<uint64_t>(header) & broadcast;
    if (destination & 1) return destination == broadcast ? PACKET_BROADCAST : PACKET_MULTICAST;
    return destination == 0 ? PACKET_HOST : PACKET_OTHERHOST;
}

/// A small EtherType is a length, and then the kernel names the framing instead.
uint16_t protocol_of(Bytes frame) {
    const auto type = load<uint16_t>(&frame[ether::type_offset]);
    if (swap_bytes(type) >= ETH_P_802_3_MIN) return type;
    const bool is_raw = frame.size() >= ether::header_size + 2 && load<uint16_t>(&frame[ether::header_size]) == 0xffff;
    return swap_bytes<uint16_t>(is_raw ? ETH_P_802_3 : ETH_P_802_2);
}

}  // namespace

void Frame::attach(const Hook& hook) {
    if (hook_ == &hook) return;
    hook_ = &hook;
    is_socket_buffer_ = hook.bit != at_xdp;
    hidden_ = 0;
    metadata() = {.interface = loopback_index};
}

void Frame::describe_socket_buffer() {
    metadata() = {
        .packet_type = packet_type(context.packet.data), .protocol = protocol_of(bytes()), .interface = loopback_index};
    context.notes = {};
    network_offset = ether::header_size;
    encapsulated = false;
    hidden_ = 0;
    if (ether::is_tag(metadata().protocol) && hook_->vlan_in_metadata) take_tag();
    context.wire_length = length();
    if (hook_->starts_at_link_header) return;
    hidden_ = ether::header_size;
    move_start(hidden_);
    describe_endpoints();
}

/// BPF_PROG_TEST_RUN makes up a socket that has sent the packet.
void Frame::describe_endpoints() {
    Context::Endpoints& ends = context.endpoints = {};
    const auto read = [&](auto& source, auto& destination, size_t offset) {
        if (bytes().size() < offset + 2 * source.size()) return;
        std::copy_n(&bytes()[offset], source.size(), source.begin());
        std::copy_n(&bytes()[offset + source.size()], source.size(), destination.begin());
    };
    if (metadata().protocol == ether::ipv4) {
        ends.family = AF_INET;
        read(ends.local_ip4, ends.remote_ip4, 12);
    } else if (metadata().protocol == ether::ipv6) {
        ends.family = AF_INET6;
        read(ends.local_ip6, ends.remote_ip6, 8);
    }
}

Packet Frame::finish() {
    move_start(-int64_t{hidden_});
    hidden_ = 0;
    if (metadata().vlan_present && bytes().size() >= ether::type_offset) put_tag_back();
    return context.packet;
}

uint8_t* Frame::own() {
    if (!is_own_) {
        const Bytes whole = from_link_header();
        if (buffer_.size() < standard_headroom + whole.size()) buffer_.resize(standard_headroom + whole.size());
        std::memcpy(buffer_.data() + standard_headroom, whole.data(), whole.size());
        point_at(buffer_.data() + standard_headroom + hidden_, context.packet.captured);
        stale_ = standard_headroom;
        is_own_ = true;
    }
    return const_cast<uint8_t*>(context.packet.data);
}

uint8_t* Frame::writable(uint64_t offset, uint64_t size) {
    return offset + size <= bytes().size() ? own() + offset : nullptr;
}

void Frame::insert(uint32_t offset, uint32_t size) {
    if (const uint32_t room = headroom(); room < size) {
        const size_t added = size + bytes().size();  // Generous, so that many insertions take linear time.
        buffer_.resize(room + bytes().size());
        buffer_.insert(buffer_.begin(), added, 0);
        point_at(buffer_.data() + added + room, bytes().size());
    }
    uint8_t* const start = own() - size;
    std::memmove(start, start + size, offset);
    std::memset(start + offset, 0, size);
    move_start(-int64_t{size});
}

void Frame::remove(uint32_t offset, uint32_t size) {
    uint8_t* const start = own();
    std::memmove(start + size, start, offset);
    move_start(size);
}

void Frame::set_length(uint32_t new_length) {
    const uint32_t start = headroom() + meta_size(), meta = meta_size(), old_size = bytes().size();
    // Zeros cannot be put after bytes that the capture lacks.
    const uint32_t size = old_size == length() ? new_length : std::min(old_size, new_length);
    if (buffer_.size() < size_t{start} + size) buffer_.resize(size_t{start} + size);
    if (size > old_size) std::memset(buffer_.data() + start + old_size, 0, size - old_size);
    point_at(buffer_.data() + start, size);
    context.data_meta -= meta;
    context.packet.length = new_length;
}

uint32_t Frame::headroom() {
    own();
    return context.data_meta - buffer_.data();
}

void Frame::move_head(int32_t distance) {
    const uint32_t meta = meta_size();
    uint8_t* const start = own() - meta;
    uncover(start + distance);
    std::memmove(start + distance, start, meta);
    move_start(distance);
    context.data_meta -= meta;
}

void Frame::move_meta(int32_t distance) {
    own();
    uncover(context.data_meta += distance);
}

bool Frame::take_tag() {
    if (bytes().size() < ether::header_size + ether::tag_size) return false;
    const uint8_t* const tag = &bytes()[ether::type_offset];
    metadata().vlan_present = 1;
    metadata().vlan_protocol = load<uint16_t>(tag);
    metadata().vlan_tag = load_big_endian<uint16_t>(tag + 2);
    remove(ether::type_offset, ether::tag_size);
    metadata().protocol = protocol_of(bytes());
    return true;
}

void Frame::put_tag_back() {
    insert(ether::type_offset, ether::tag_size);
    uint8_t* const tag = own() + ether::type_offset;
    store<uint16_t>(tag, metadata().vlan_protocol);
    store(tag + 2, swap_bytes<uint16_t>(metadata().vlan_tag));
    metadata().protocol = metadata().vlan_protocol;
    forget_tag();
}

void Frame::forget_tag() { metadata().vlan_present = metadata().vlan_protocol = metadata().vlan_tag = 0; }

void Frame::move_start(int64_t distance) {
    point_at(context.packet.data + distance, context.packet.captured - distance);
    context.packet.length -= distance;
}

void Frame::uncover(const uint8_t* from) {
    const size_t offset = from - buffer_.data();
    if (offset >= stale_) return;
    std::memset(&buffer_[offset], 0, stale_ - offset);
    stale_ = offset;
}

}  // namespace weir
