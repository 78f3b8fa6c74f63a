// The Internet checksum (RFC 1071).
#pragma once

#include "user/capture/print/decoder.hpp"

namespace weir::print {

struct Checksum {
    uint16_t found;
    uint16_t expected;
    bool correct;  ///< Not quite `found == expected`, since one's complement has two zeros.
};

/// Adds up 32-bit words in this machine's order, which gives the same checksum with its bytes swapped.
inline uint64_t sum_words(Bytes bytes) {
    uint64_t sum = 0;
    size_t at = 0;
    for (; at + 8 <= bytes.size(); at += 8)
        sum += uint64_t{load<uint32_t>(&bytes[at])} + load<uint32_t>(&bytes[at + 4]);
    for (; at < bytes.size(); ++at) sum += bytes[at] << 8 * (at % 2);
    return sum;
}

constexpr uint16_t fold(uint64_t sum) {
    while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

/// Checks a whole message, whose checksum is at offset `field`.
inline Checksum check(Slice message, size_t field, uint64_t pseudo_header = 0) {
    const uint16_t found = message.u16(field);
    const uint16_t error = ~swap_bytes(fold(pseudo_header + sum_words(message.bytes())));
    return {found, fold(found + error), error == 0};
}

template <class Address>
Checksum check(Slice message, size_t field, const Envelope<Address>& envelope, uint32_t protocol) {
    const uint64_t addresses = sum_words(envelope.source.bytes) + sum_words(envelope.final_destination.bytes);
    return check(message, field, addresses + swap_bytes(message.length()) + swap_bytes(protocol));
}

/// The verdict as UDP and ICMPv6 lines give it.
inline void print_checksum(Text& out, std::string_view protocol, Checksum sum) {
    if (sum.correct) return out('[', protocol, " sum ok] ");
    out("[bad ", protocol, " cksum 0x", Hex{sum.found, 4}, " -> 0x", Hex{sum.expected, 4}, "!] ");
}

}  // namespace weir::print
