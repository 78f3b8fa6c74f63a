// What is known of a register or a stack cell.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "vm/verify/number.hpp"

namespace weir {

using Number = BasicNumber<uint64_t>;

constexpr int64_t signed_low(const Number& n) { return static_cast<int64_t>(n.biased.flipped().low); }
constexpr int64_t signed_high(const Number& n) { return static_cast<int64_t>(n.biased.flipped().high); }

/// Any number that fits in `size` bytes.
constexpr Number any_number(unsigned size) { return between(uint64_t{0}, low_bits<uint64_t>(8 * size)); }

/// Marks, such as "secret", that a number inherits from those that it is computed from.
using Labels = uint8_t;

enum class Type : uint8_t {
    unset,
    number,
    context,
    stack,
    memory,  ///< The memory hook's buffer, or a record that is reserved in a ring buffer.
    packet,  ///< Offsets are from `data`.
    packet_end,
    packet_meta,  ///< Offsets are from `data_meta`.
    map,
    map_value,
    socket,
    function,
    stale,  ///< A pointer to something that has moved or been given back.
    mixed,  ///< Different types on different paths, so as unusable as `unset`.
};

struct Value {
    Type type = Type::unset;
    uint8_t frame = 0;  ///< Whose stack, for a pointer to one.
    Labels labels = 0;
    Number number;  ///< For a pointer, its offset.

    static Value of(const Number& number, Labels labels = 0) { return {Type::number, 0, labels, number}; }
    static Value pointer(Type type, uint8_t frame = 0) { return {type, frame, 0, Number::exactly(0)}; }

    bool is_number() const { return type == Type::number; }
    bool is_usable() const { return type != Type::unset && type != Type::mixed; }
    bool same_kind(const Value& other) const { return type == other.type && frame == other.frame; }
    bool operator==(const Value&) const = default;
};
static_assert(std::is_trivially_copyable_v<Value>, "facts hold no pointers, so that they can be written out");

Value join(const Value& a, const Value& b);

/// "a number from 0 to 255", "a pointer to the stack".
std::string describe(const Value& value);

}  // namespace weir
