// An Ethernet frame as a hook presents it, and the ways that helpers reshape it.
#pragma once

#include <algorithm>
#include <vector>

#include "vm/base/bytes.hpp"
#include "vm/runtime/context.hpp"

namespace weir {

/// EtherTypes as a packet and a context hold them, in network byte order.
namespace ether {
constexpr uint32_t header_size = 14, type_offset = 12, tag_size = 4;
constexpr uint16_t ipv4 = swap_bytes<uint16_t>(0x0800), ipv6 = swap_bytes<uint16_t>(0x86dd);
constexpr uint16_t customer_tag = swap_bytes<uint16_t>(0x8100), service_tag = swap_bytes<uint16_t>(0x88a8);
constexpr bool is_tag(uint32_t type) { return type == customer_tag || type == service_tag; }
}  // namespace ether

/// It borrows the caller's bytes until something is to be changed. Offsets count from the context's `data`.
class Frame {
public:
    /// As XDP has before a frame.
    static constexpr uint32_t standard_headroom = 256;

    Context context;
    uint32_t network_offset = 0;  ///< From the link header.
    bool encapsulated = false;

    /// For the frames that follow.
    void attach(const Hook& hook);
    const Hook& hook() const { return *hook_; }

    /// Requires a whole Ethernet header.
    void present(const uint8_t* data, uint32_t captured, uint32_t length) {
        is_own_ = false;
        context.packet.length = std::max(length, captured);
        point_at(data, captured);
        if (is_socket_buffer_) describe_socket_buffer();
    }
    /// The frame as it would be on the wire, from its link header and with its VLAN tag. Call it once, after the run.
    Packet finish();

    Metadata& metadata() { return context.packet.metadata; }
    uint32_t length() const { return context.packet.length; }
    Bytes bytes() const { return {context.packet.data, context.packet.captured}; }
    Bytes from_link_header() const { return {context.packet.data - hidden_, context.packet.captured + hidden_}; }
    uint32_t meta_size() const { return context.packet.data - context.data_meta; }

    bool is_own() const { return is_own_; }
    /// Copies the bytes if they are still the caller's, and returns `data`.
    uint8_t* own();
    /// Null if those bytes are not all there.
    uint8_t* writable(uint64_t offset, uint64_t size);

    /// Opens a gap of zeros, or closes one, by moving what comes before it. Requires the place to have been captured.
    void insert(uint32_t offset, uint32_t size);
    void remove(uint32_t offset, uint32_t size);
    /// Cuts the frame, or adds zeros.
    void set_length(uint32_t new_length);

    /// The bytes before the metadata.
    uint32_t headroom();
    /// These require the room. What they uncover is zeros, unless it was part of this frame before.
    void move_head(int32_t distance);
    void move_meta(int32_t distance);

    /// Moves a VLAN tag from the bytes to the metadata, if it is whole.
    bool take_tag();
    /// The reverse. Requires a tag in the metadata.
    void put_tag_back();
    void forget_tag();

private:
    void point_at(const uint8_t* data, uint32_t captured) {
        context.packet.data = context.data_meta = data;
        context.packet.captured = captured;
        context.data_end = data + std::min<uint32_t>(captured, max_direct_bytes);
    }

    void describe_socket_buffer();
    void describe_endpoints();
    void move_start(int64_t distance);
    void uncover(const uint8_t* from);

    const Hook* hook_ = nullptr;
    bool is_socket_buffer_ = false;
    bool is_own_ = false;
    uint32_t hidden_ = 0;  ///< The link header's size, where `data` is past it.
    std::vector<uint8_t> buffer_;
    size_t stale_ = 0;  ///< This many of the buffer's first bytes are left from earlier frames.
};

}  // namespace weir
