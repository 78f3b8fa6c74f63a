// One part of a value, and the ways of writing it that JSON and display text share.
#pragma once

#include <optional>
#include <string>

#include "user/object/values.hpp"

namespace weir::object {

struct Field {
    const Types& types;
    TypeId id;
    std::string_view name;    ///< An element has its array's.
    uint64_t bit_offset = 0;  ///< In the whole value, which is what the functions here take.
    uint32_t bit_size = 0;    ///< Above 0 for a bit-field.

    const BtfType& type() const { return types.plain(id); }
    Field member(const Member& member) const {
        return {types, member.type, member.name, bit_offset + member.bit_offset, member.bit_size};
    }
    Field element(uint32_t index) const {
        return {types, type().target, name, bit_offset + 8ULL * index * types[type().target].size};
    }
    template <class Byte>
    std::span<Byte> bytes(std::span<Byte> whole) const {
        return whole.subspan(bit_offset / 8, bit_size != 0 ? 0 : type().size);
    }

    /// A number or a pointer of at most 64 bits.
    bool is_word() const { return (type().is_number() || type().kind == BtfType::Kind::pointer) && bits() <= 64; }
    uint32_t bits() const { return bit_size != 0 ? bit_size : type().size * 8; }
    bool is_big_endian() const;
    /// An array of plain `char`.
    bool is_string() const;

    /// These are for words, in host order. A signed one is sign-extended.
    uint64_t read(Bytes whole) const;
    void write(std::span<uint8_t> whole, uint64_t value) const;
    /// The name of an enumerator or a truth value, or nothing.
    std::string_view name_of(uint64_t value) const;
};

std::string to_hex(Bytes bytes);
std::optional<std::vector<uint8_t>> from_hex(std::string_view text);

/// Printable ASCII, with `\\` and `\xNN` for the rest. Zeros at the end are left out.
std::string escape(Bytes bytes);
std::optional<std::vector<uint8_t>> unescape(std::string_view text);

/// Names come from the object, and JSON holds only valid UTF-8.
inline std::string json_name(std::string_view name) { return escape(bytes_of(name)); }

/// The fields of anonymous members count as their parent's, as they do in C.
template <class Visit>
void for_each_named(const Field& field, const Visit& visit) {
    for (const Member& member : field.type().members) {
        const Field inner = field.member(member);
        if (!member.name.empty())
            visit(json_name(member.name), inner);
        else if (inner.type().has_fields())
            for_each_named(inner, visit);
    }
}

/// 4 bytes are IPv4, 6 are Ethernet and 16 are IPv6.
constexpr bool is_address_size(size_t size) { return size == 4 || size == 6 || size == 16; }
std::string address_text(Bytes bytes);
/// Where there are 16 bytes, an IPv4 address is mapped.
std::optional<std::vector<uint8_t>> parse_address(const std::string& text, size_t size);

}  // namespace weir::object
