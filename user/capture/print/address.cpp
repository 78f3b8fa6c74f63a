#include "user/capture/print/address.hpp"

#include "user/capture/print/text.hpp"

namespace weir::print {
namespace {

struct Octet {
    uint32_t characters;  ///< The digits and a dot.
    uint32_t count;
};

constexpr auto octets = [] {
    std::array<Octet, 256> table{};
    for (uint32_t value = 0; value < table.size(); ++value) {
        table[value] = {'.', 1};
        for (uint32_t rest = value; rest > 0 || table[value].count == 1; rest /= 10)
            table[value] = {table[value].characters << 8 | ('0' + rest % 10), table[value].count + 1};
    }
    return table;
}();

constexpr unsigned ipv6_groups = 8;

struct Gap {
    uint8_t start;
    uint8_t end;
};

/// For each set of zero groups, those that "::" stands for: the first longest run of two or more (RFC 5952, 4.2).
constexpr auto gaps = [] {
    std::array<Gap, 1 << ipv6_groups> table{};
    for (unsigned zeros = 0; zeros < table.size(); ++zeros) {
        table[zeros] = {ipv6_groups, ipv6_groups};
        int longest = 1;
        for (uint8_t start = 0; start < ipv6_groups; ++start) {
            const int run = std::countr_one(zeros >> start);
            if (run > longest) table[zeros] = {start, static_cast<uint8_t>(start + run)};
            longest = std::max(longest, run);
        }
    }
    return table;
}();

}  // namespace

char* MacAddress::write(char* to) const {
    for (size_t i = 0; i < bytes.size(); i += 2) {
        const uint64_t digits = hex_digits(load_big_endian<uint16_t>(&bytes[i])) >> 32;
        constexpr uint64_t colons = uint64_t{':'} << 16 | uint64_t{':'} << 40;
        to = write_word(to, (digits & 0xffff) | digits >> 16 << 24 | colons, 6);
    }
    return to - 1;
}

char* Ipv4Address::write(char* to) const {
#pragma GCC unroll 4
    for (const uint8_t byte : std::array(bytes)) {
        const Octet octet = octets[byte];
        std::memcpy(to, &octet.characters, sizeof octet.characters);
        to += octet.count;
    }
    return to - 1;
}

char* Ipv6Address::write(char* to) const {
    const auto group = [&](unsigned index) { return load_big_endian<uint16_t>(&bytes[2 * index]); };
    unsigned zeros = 0;
#pragma GCC unroll 8
    for (unsigned i = 0; i < ipv6_groups; ++i) zeros |= unsigned{group(i) == 0} << i;
    const Gap gap = gaps[zeros];

    if (gap.start == 0 && (gap.end == 6 || (gap.end == 5 && group(5) == 0xffff))) {
        to = Verbatim{gap.end == 6 ? "::" : "::ffff:"}.write(to);
        return load<Ipv4Address>(&bytes[12]).write(to);
    }
    const auto write_groups = [&](unsigned start, unsigned end) {
        for (unsigned i = start; i < end; ++i) {
            to = Hex{group(i)}.write(to);
            *to++ = ':';
        }
        to -= start < end;
    };
    write_groups(0, gap.start);
    if (gap.start < ipv6_groups) to = Verbatim{"::"}.write(to);
    write_groups(gap.end, ipv6_groups);
    return to;
}

}  // namespace weir::print
