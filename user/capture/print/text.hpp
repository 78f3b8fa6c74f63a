// The buffer that lines are built in, and the pieces that they are built from.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "vm/base/bytes.hpp"

namespace weir::print {

/// A piece of text knows the most room that it needs, and writes itself there unchecked. It returns its end, and may
/// leave scraps in the rest of its room, so that it can store whole words.
template <class T>
concept Piece = requires(const T& piece, char* to) {
    { piece.room() } -> std::same_as<size_t>;
    { piece.write(to) } -> std::same_as<char*>;
};

/// Stores the characters of a word, first in the lowest byte, and keeps `count` of them.
inline char* write_word(char* to, uint64_t characters, unsigned count) {
    std::memcpy(to, &characters, sizeof characters);
    return to + count;
}

/// Writes a word of eight digits without its leading zeros, but with at least `width` digits. Lengths in traffic are
/// random, so a branch here would cost more than the arithmetic.
inline char* write_digits(char* to, uint64_t digits, unsigned width) {
    constexpr uint64_t zeros = 0x3030303030303030;
    const unsigned dropped = std::countr_zero((digits ^ zeros) | uint64_t{1} << (64 - 8 * width)) / 8;
    return write_word(to, digits >> 8 * dropped, 8 - dropped);
}

/// The digits of each value below 10^4.
extern const std::array<uint32_t, 10'000> four_digits;

/// The digits of a value below 10^8.
inline uint64_t decimal_digits(uint32_t value) {
    return four_digits[value / 10'000] | uint64_t{four_digits[value % 10'000]} << 32;
}

constexpr uint64_t hex_digits(uint32_t value) {
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = swap_bytes((nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f);
    const uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return nibbles + 0x3030303030303030 + letters * ('a' - '9' - 1);
}

/// Padded with zeros to `width`, which is at most 9.
struct Decimal {
    uint32_t value;
    unsigned width = 1;

    static size_t room() { return 10; }
    [[gnu::always_inline]] char* write(char* to) const {
        constexpr uint32_t eight_digits = 100'000'000;
        if (value < eight_digits && width <= 8) return write_digits(to, decimal_digits(value), width);
        const uint32_t top = value / eight_digits;
        *to = static_cast<char>('0' + top / 10);
        to += top >= 10;
        *to++ = static_cast<char>('0' + top % 10);
        return write_word(to, decimal_digits(value % eight_digits), 8);
    }
};

struct LongDecimal {
    uint64_t value;

    static size_t room() { return 24; }
    char* write(char* to) const;
};

/// Padded with zeros to `width`, which is at most 8.
struct Hex {
    uint32_t value;
    unsigned width = 1;

    static size_t room() { return 8; }
    char* write(char* to) const { return write_digits(to, hex_digits(value), width); }
};

/// Two digits a byte, with the separator between them unless it is zero.
struct HexBytes {
    Bytes bytes;
    char separator = 0;

    size_t room() const { return 3 * bytes.size() + Hex::room(); }
    char* write(char* to) const;
};

constexpr bool is_printable(uint8_t byte) { return byte >= ' ' && byte <= '~'; }

/// Text from a packet, with every other byte spelt as `cat -v` would.
struct Escaped {
    Bytes bytes;

    size_t room() const { return 4 * bytes.size(); }
    char* write(char* to) const;
};

/// Text of weir's own. Never make one from a packet's bytes.
struct Verbatim {
    std::string_view text;

    size_t room() const { return text.size(); }
    char* write(char* to) const { return to + text.copy(to, text.size()); }
};

struct Character {
    char value;

    static size_t room() { return 1; }
    char* write(char* to) const {
        *to = value;
        return to + 1;
    }
};

/// A short text that was prepared earlier, and is copied in constant time.
template <size_t capacity>
class Prepared {
public:
    constexpr void append(std::string_view text) {
        for (const char c : text) characters_.at(size_++) = c;
    }
    static size_t room() { return capacity; }
    char* write(char* to) const {
        std::memcpy(to, characters_.data(), capacity);
        return to + size_;
    }

private:
    std::array<char, capacity> characters_{};
    uint8_t size_ = 0;
};

class Text {
public:
    /// Appends pieces, strings, characters and unsigned numbers (in decimal), with one check of capacity for all.
    template <class... Values>
    [[gnu::always_inline]] void operator()(const Values&... values) {
        append(piece(values)...);
    }

    std::string_view view() const { return {buffer_.get(), size()}; }
    size_t size() const { return end_ - buffer_.get(); }
    void shorten_to(size_t size) { end_ = buffer_.get() + size; }

private:
    template <size_t size>
    static Verbatim piece(const char (&literal)[size]) {
        return {{literal, size - 1}};
    }
    static Verbatim piece(std::string_view text) { return {text}; }
    static Character piece(std::same_as<char> auto character) { return {character}; }
    template <std::unsigned_integral Number>
        requires(!std::same_as<Number, char>)  // It is unsigned on some CPUs.
    static auto piece(Number number) {
        return std::conditional_t<sizeof number <= 4, Decimal, LongDecimal>{number};
    }
    template <Piece Ready>
    static Ready piece(const Ready& ready) {
        return ready;
    }

    [[gnu::always_inline]] void append(const Piece auto&... pieces) {
        const size_t room = (pieces.room() + ...);
        if (room > static_cast<size_t>(limit_ - end_)) [[unlikely]]
            grow(room);
        char* to = end_;  // In a local, since a store of a character might otherwise change the member.
        ((to = pieces.write(to)), ...);
        end_ = to;
    }
    void grow(size_t room);

    std::unique_ptr<char[]> buffer_;
    char* end_ = nullptr;
    char* limit_ = nullptr;
};

}  // namespace weir::print
