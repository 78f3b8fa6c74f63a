#pragma once

#include <cstddef>
#include <cstdint>

namespace weir {

/// No packet has more captured bytes than this. It is above libpcap's limit for every link type.
constexpr uint32_t max_packet_size = 1U << 28;

/// What the kernel knows of a packet besides its bytes. A capture file holds none of it, so there it is all zero.
struct Metadata {
    uint32_t packet_type = 0;
    uint32_t mark = 0;
    uint32_t queue = 0;
    uint32_t protocol = 0;  ///< In network byte order, as is `vlan_protocol`.
    uint32_t vlan_present = 0;
    uint32_t vlan_tag = 0;
    uint32_t vlan_protocol = 0;
    uint32_t interface = 0;
    uint32_t hash = 0;
};

/// In userland, a program's context is one of these.
struct Packet {
    const uint8_t* data = nullptr;
    uint32_t captured = 0;  ///< Bytes at `data`.
    uint32_t length = 0;    ///< Bytes on the wire.
    Metadata metadata{};
};

/// Packets without metadata, as parallel arrays of `count` entries, which is how vector code wants them.
struct Batch {
    /// Lanes load this much of a packet at most before they look at its length.
    static constexpr uint32_t header_window = 128;

    const uint8_t* const* data = nullptr;
    const uint32_t* captured = nullptr;
    const uint32_t* length = nullptr;
    size_t count = 0;
    /// Promises that `header_window` bytes are readable from each `data`, however short the packet. Their values do
    /// not matter. Without the promise, short packets are copied first.
    bool padded = false;

    Packet operator[](size_t i) const { return {data[i], captured[i], length[i]}; }
};

}  // namespace weir
