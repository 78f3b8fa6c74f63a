#include "tests/user/capture/print/packets.hpp"

namespace weir::test {

std::string hex(std::string_view digits) {
    std::string bytes;
    for (size_t at = 0; (at = digits.find_first_not_of(' ', at)) != digits.npos; at += 2)
        bytes += u8(std::stoul(std::string(digits.substr(at, 2)), nullptr, 16));
    return bytes;
}

std::string u8(size_t value) { return {static_cast<char>(value)}; }
std::string u16(size_t value) { return u8(value >> 8) + u8(value); }
std::string u32(size_t value) { return u16(value >> 16) + u16(value); }

std::string repeat(const std::string& part, size_t count) {
    std::string all;
    while (count-- > 0) all += part;
    return all;
}

std::string ethernet(uint16_t type, const std::string& payload) {
    return hex("020000000002 020000000001") + u16(type) + payload;
}

std::string ipv4(uint8_t protocol, const std::string& payload, const std::string& options, uint16_t fragment) {
    const size_t header_size = 20 + options.size();
    return u8(0x40 | header_size / 4) + u8(0) + u16(header_size + payload.size()) + u16(7) + u16(fragment) + u8(64) +
           u8(protocol) + hex("0000 0a000001 c0a86402") + options + payload;
}

std::string ipv6(uint8_t next_header, const std::string& payload) {
    return hex("60000000") + u16(payload.size()) + u8(next_header) + u8(64) +
           hex("20010db8000000000000000000000001 ff0200000000000000000000000000fb") + payload;
}

std::string udp(uint16_t port, const std::string& payload) {
    return u16(1024) + u16(port) + u16(8 + payload.size()) + u16(0) + payload;
}

std::string tcp(const Segment& segment) {
    return u16(segment.source) + u16(segment.destination) + u32(segment.sequence) + u32(segment.acknowledgement) +
           u8((20 + segment.options.size()) / 4 << 4) + u8(segment.flags) + u16(512) + u16(0) + u16(9) +
           segment.options + segment.payload;
}

}  // namespace weir::test
