// Names for the numbers in headers.
#pragma once

#include <span>
#include <utility>

#include "user/capture/print/text.hpp"

namespace weir::print {

struct Name {
    uint32_t value;
    std::string_view text;
};
using Names = std::span<const Name>;

constexpr std::string_view name_of(Names names, uint32_t value, std::string_view otherwise = "Unknown") {
    const auto found = std::ranges::find(names, value, &Name::value);
    return found == names.end() ? otherwise : found->text;
}

/// The value's name or, if it has none, the number between `before` and `after`.
inline void print_name(Text& out, Names names, uint32_t value, std::string_view before, std::string_view after = "") {
    const auto found = std::ranges::find(names, value, &Name::value);
    if (found == names.end()) return out(before, value, after);
    out(found->text);
}

/// The names of the bits that are set, in brackets.
inline void print_flags(Text& out, Names names, uint32_t bits) {
    std::string_view before = "[";
    for (const Name& name : names)
        if (bits & name.value) out(std::exchange(before, ", "), name.text);
    out(before == "[" ? "[none]" : "]");
}

}  // namespace weir::print
