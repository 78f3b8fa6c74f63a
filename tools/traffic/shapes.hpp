// Frames of the shapes that filters get wrong: stacked tags, chains of IPv6 extension headers, options and fragments.
#pragma once

#include <string>

#include "tools/traffic/buffer.hpp"

namespace weir::traffic {

/// Host n is 192.0.2.n, 2001:db8::n and 02:00:00:00:00:n.
struct Shape {
    struct Tag {
        uint16_t id;
        uint16_t type = 0x8100;
    };

    std::vector<Tag> tags;
    uint16_t ether_type = 0x0800;
    std::vector<uint8_t> extension_headers;  ///< For IPv6.
    uint8_t option_words = 0;                ///< Of IPv4's options, and of each extension header's.
    uint16_t fragment_offset = 0;            ///< In units of eight bytes. IPv6 needs a fragment header for it.
    uint8_t protocol = 6;
    uint8_t source = 1, destination = 2;
    uint16_t source_port = 40'000, destination_port = 80;
    uint8_t tcp_flags = 0x02;
    std::string payload;
};

/// An Ethernet frame. After the ports, every protocol has the rest of a TCP header.
std::string frame_of(const Shape& shape);

/// Between hosts 1 to 8, on ports 22, 53, 80 and 40000, and VLANs 1 to 3. Most have few tags and headers, or none.
Shape random_shape(Random& random, uint32_t most_tags, uint32_t most_headers);

}  // namespace weir::traffic
