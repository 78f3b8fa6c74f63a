#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weir {

/// All of `digits`, if they are a number that fits.
template <class Number = uint32_t>
std::optional<Number> whole_number(std::string_view digits, int base = 10) {
    Number number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
    return error == std::errc() && end == digits.end() ? std::optional(number) : std::nullopt;
}

}  // namespace weir
