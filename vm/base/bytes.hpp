#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace weir {

static_assert(std::endian::native == std::endian::little, "weir models a little-endian machine, and runs on one");

using Bytes = std::span<const uint8_t>;

inline Bytes bytes_of(std::string_view text) { return {reinterpret_cast<const uint8_t*>(text.data()), text.size()}; }

template <std::unsigned_integral Word>
constexpr Word swap_bytes(Word word) {
    if constexpr (sizeof(Word) == 2) return __builtin_bswap16(word);
    if constexpr (sizeof(Word) == 4) return __builtin_bswap32(word);
    if constexpr (sizeof(Word) == 8) return __builtin_bswap64(word);
    return word;
}

/// Reads a value from an address of any alignment.
template <class Value>
Value load(const uint8_t* from) {
    Value value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <std::unsigned_integral Word>
Word load_big_endian(const uint8_t* from) {
    return swap_bytes(load<Word>(from));
}

template <class Value>
void store(uint8_t* to, Value value) {
    std::memcpy(to, &value, sizeof value);
}

}  // namespace weir
