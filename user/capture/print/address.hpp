// Addresses as pieces of text. Each is laid out as on the wire, so that a `Slice` can read one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace weir::print {

struct MacAddress {
    std::array<uint8_t, 6> bytes;

    static size_t room() { return 24; }
    char* write(char* to) const;
};

struct Ipv4Address {
    std::array<uint8_t, 4> bytes;

    static size_t room() { return 16; }
    char* write(char* to) const;
};

struct Ipv6Address {
    std::array<uint8_t, 16> bytes;

    static size_t room() { return 48; }
    char* write(char* to) const;
};

}  // namespace weir::print
