#include "tools/traffic/shapes.hpp"

#include <linux/if_ether.h>
#include <netinet/in.h>

namespace weir::traffic {
namespace {

constexpr uint32_t documentation_net = 0xc0000200, documentation_prefix = 0x20010db8;

Buffer& write_station(Buffer& out, uint8_t host) { return out.u8(2).zeros(4).u8(host); }

void write_shaped_ip4(Buffer& out, const Shape& shape, size_t carried) {
    out.u8(0x45 + shape.option_words).u8(0).u16(20 + 4 * shape.option_words + carried).u16(1);
    out.u16(shape.fragment_offset).u8(64).u8(shape.protocol).u16(0);
    out.u32(documentation_net + shape.source).u32(documentation_net + shape.destination);
    out.zeros(size_t{4} * shape.option_words);
}

void write_shaped_ip6(Buffer& out, const Shape& shape, size_t carried) {
    std::vector<uint8_t> types = shape.extension_headers;
    types.push_back(shape.protocol);
    Buffer chain;
    for (size_t i = 0; i + 1 < types.size(); ++i) {
        chain.u8(types[i + 1]);
        if (types[i] == IPPROTO_FRAGMENT)  // The reserved byte, where others have a length, is to be ignored.
            chain.u8(shape.option_words).u16(shape.fragment_offset << 3 | 1).u32(1);
        else if (types[i] == IPPROTO_AH)
            chain.u8(2 + 2 * shape.option_words).zeros(14 + size_t{8} * shape.option_words);
        else
            chain.u8(shape.option_words).zeros(6 + size_t{8} * shape.option_words);
    }
    out.u32(0x60000000).u16(chain.size() + carried).u8(types[0]).u8(64);
    for (const uint8_t host : {shape.source, shape.destination}) out.u32(documentation_prefix).zeros(11).u8(host);
    out.bytes(chain.view());
}

void write_shaped_arp(Buffer& out, const Shape& shape) {
    out.u16(1).u16(ETH_P_IP).u8(ETH_ALEN).u8(4).u16(1);
    for (const uint8_t host : {shape.source, shape.destination}) write_station(out, host).u32(documentation_net + host);
}

}  // namespace

std::string frame_of(const Shape& shape) {
    Buffer segment, out;
    segment.u16(shape.source_port).u16(shape.destination_port).u32(1).u32(0).u8(0x50).u8(shape.tcp_flags).u16(1024);
    segment.u32(0).text(shape.payload);

    write_station(write_station(out, shape.destination), shape.source);
    for (const auto& [id, type] : shape.tags) out.u16(type).u16(0x6000 | id);
    out.u16(shape.ether_type);
    if (shape.ether_type == ETH_P_IP) write_shaped_ip4(out, shape, segment.size());
    if (shape.ether_type == ETH_P_IPV6) write_shaped_ip6(out, shape, segment.size());
    if (shape.ether_type == ETH_P_ARP || shape.ether_type == ETH_P_RARP) write_shaped_arp(out, shape);
    out.bytes(segment.view());
    return {out.view().begin(), out.view().end()};
}

Shape random_shape(Random& random, uint32_t most_tags, uint32_t most_headers) {
    constexpr uint16_t tag_types[] = {0x8100, 0x8100, 0x88a8, 0x9100}, ports[] = {22, 53, 80, 40'000};
    constexpr uint16_t types[] = {ETH_P_IP,   ETH_P_IP,   ETH_P_IP,  ETH_P_IP,   ETH_P_IPV6, ETH_P_IPV6,
                                  ETH_P_IPV6, ETH_P_IPV6, ETH_P_ARP, ETH_P_RARP, ETH_P_LLDP};
    constexpr uint8_t headers[] = {0, 43, 44, 44, 51, 60, 60, 135, 139, 140};
    constexpr uint8_t protocols[] = {6, 6, 6, 6, 17, 17, 17, 132, 1, 58, 50, 89};
    const auto count = [&](uint32_t most) {
        return random.below((random.percent(20) ? most : std::min(most, 2U)) + 1);
    };

    Shape shape;
    for (uint32_t left = count(most_tags); left > 0; --left)
        shape.tags.push_back({static_cast<uint16_t>(random.between(1, 3)), random.pick(tag_types)});
    for (uint32_t left = count(most_headers); left > 0; --left) shape.extension_headers.push_back(random.pick(headers));
    shape.ether_type = random.pick(types);
    shape.option_words = random.percent(20) ? random.between(1, 3) : 0;
    shape.fragment_offset = random.percent(15) ? 1U << random.below(13) : 0;
    shape.protocol = random.pick(protocols);
    shape.source = random.between(1, 8);
    shape.destination = random.between(1, 8);
    shape.source_port = random.pick(ports);
    shape.destination_port = random.pick(ports);
    shape.tcp_flags = 1U << random.below(5);
    for (uint32_t left = random.below(12); left > 0; --left) shape.payload += static_cast<char>(random.below(4));
    return shape;
}

}  // namespace weir::traffic
