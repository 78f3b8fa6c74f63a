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
constexpr Number any_number(unsigned size) {
    const auto mask = low_bits<uint64_t>(8 * size);
    return size == 8 ? Number{} : Number{{0, mask}, {0, mask}, Range<uint64_t>{0, mask}.flipped()};
}

constexpr Number signed_between(int64_t low, int64_t high) {
    return tightened(
        Number{{}, {}, Range<uint64_t>{static_cast<uint64_t>(low), static_cast<uint64_t>(high)}.flipped()});
}

/// No pointer strays further than this from its region, so that sums of offsets never wrap.
constexpr int64_t max_pointer_offset = int64_t{1} << 34;

constexpr bool is_pointer_offset(const Number& n) {
    return signed_low(n) >= -max_pointer_offset && signed_high(n) <= max_pointer_offset;
}

enum class Type : uint8_t {
    unset,
    number,
    context,
    stack,
    memory,  ///< The memory hook's buffer.
    packet,  ///< Offsets are from `data`.
    packet_end,
    packet_meta,  ///< Offsets are from `data_meta`.
    packet_low,   ///< The low half of one of those three, which is good only for subtracting from another.
    map,
    map_value,
    record,  ///< Reserved in a ring buffer.
    socket,
    function,
    // These are as unusable as `unset`, and are told apart only to explain why.
    moved,     ///< It pointed into the packet, before a helper that may move that.
    released,  ///< It pointed to something that has been given back.
    mixed,     ///< It is of different kinds on different paths.
};

/// A value's number is `(base << shift) + delta`, with one base for a whole `group`. So what a branch tells of one
/// value holds for its copies, and for the offsets that were computed from it.
struct Tie {
    static constexpr int64_t max_delta = 1 << 29;
    static constexpr uint64_t max_shift = 16;
    /// The group whose base is the distance from `data` to `data_end`.
    static constexpr uint32_t packet_length = 1;

    uint32_t group = 0;  ///< 0 for none.
    int32_t delta = 0;
    uint8_t shift = 0;

    Tie plus(int64_t more) const {
        const bool near = more >= -max_delta && more <= max_delta && std::abs(delta + more) <= max_delta;
        return group != 0 && near ? Tie{group, static_cast<int32_t>(delta + more), shift} : Tie{};
    }
    Tie shifted(uint64_t count) const {
        return count <= max_shift - shift
                   ? Tie{group, 0, static_cast<uint8_t>(shift + count)}.plus(int64_t{delta} << count)
                   : Tie{};
    }
    /// Whether the two differ by exactly as much as their deltas do.
    bool is_parallel(const Tie& other) const { return group != 0 && group == other.group && shift == other.shift; }
    bool operator==(const Tie&) const = default;
};

struct Value {
    static constexpr int32_t no_room = INT32_MIN;

    Type type = Type::unset;
    bool maybe_null = false;
    bool is_member = false;  ///< A map, or a value of one, that came out of a map of maps: `subject` is only like it.
    /// Which frame's stack, which map or which function it points to, or the size of its record. For `moved` and
    /// `released`, the instruction that did it.
    uint32_t subject = 0;
    /// Pointers with one identity came from one call of a helper. 0 for none.
    uint32_t identity = 0;
    /// For a pointer into the packet or its metadata: at least this many bytes lie between it and their end.
    int32_t room = no_room;
    Tie tie;
    Number number;  ///< For a pointer, its offset.

    static Value of(const Number& number) { return {.type = Type::number, .number = number}; }
    static Value pointer(Type type, uint32_t subject = 0) {
        return {.type = type, .subject = subject, .number = Number::exactly(0)};
    }

    bool is_number() const { return type == Type::number; }
    bool is_zero() const { return is_number() && number.range.high == 0; }
    bool is_usable() const { return type != Type::unset && type < Type::moved; }
    bool is_in_packet() const { return type == Type::packet || type == Type::packet_meta; }
    bool is_of_packet() const { return type >= Type::packet && type <= Type::packet_low; }
    /// Whether a join of the two keeps what makes them usable.
    bool same_kind(const Value& other) const {
        if (!is_usable() || !other.is_usable()) return is_usable() == other.is_usable();
        const bool is_owned = type == Type::record || type == Type::socket;
        return type == other.type && subject == other.subject && is_member == other.is_member &&
               (!is_owned || identity == other.identity);
    }
    bool operator==(const Value&) const = default;
};
static_assert(std::is_trivially_copyable_v<Value>, "facts hold no pointers, so that they can be written out");

/// The result has no tie: those are a matter for the whole state.
Value join(const Value& a, const Value& b);

/// `grown`, which holds all of `old`, with whatever is still growing pushed out to a round number.
Value widen(const Value& old, Value grown);

/// "a number from 0 to 255", "a pointer to the stack".
std::string describe(const Value& value);

}  // namespace weir
