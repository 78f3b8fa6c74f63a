// Packets as strings of bytes, built from the inside out. Checksums are zero; generated traffic has right ones.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::test {

/// Spaces between bytes are ignored.
std::string hex(std::string_view digits);
std::string u8(size_t value);
std::string u16(size_t value);
std::string u32(size_t value);
std::string repeat(const std::string& part, size_t count);

/// From 02:00:00:00:00:01 to 02:00:00:00:00:02.
std::string ethernet(uint16_t type, const std::string& payload);
/// From 10.0.0.1 to 192.168.100.2.
std::string ipv4(uint8_t protocol, const std::string& payload, const std::string& options = "", uint16_t fragment = 0);
/// From 2001:db8::1 to ff02::fb.
std::string ipv6(uint8_t next_header, const std::string& payload);
/// From port 1024.
std::string udp(uint16_t port, const std::string& payload);

struct Segment {
    uint8_t flags = 0x18;
    uint16_t source = 1024;
    uint16_t destination = 443;
    uint32_t sequence = 1000;
    uint32_t acknowledgement = 2000;
    std::string options;
    std::string payload;
};
std::string tcp(const Segment& segment);

}  // namespace weir::test
