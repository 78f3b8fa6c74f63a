// Guessing what a mistyped word was meant to be.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>

namespace weir {

/// How many letters must be added, dropped, changed or swapped with a neighbour. Case does not count.
size_t slips_between(std::string_view typed, std::string_view wanted);

/// The one of `known` whose `name` is nearest to `typed`, or null if none is near.
template <class Range, class Name = std::identity>
auto likely_meant(std::string_view typed, const Range& known, Name name = {}) -> decltype(&*std::begin(known)) {
    constexpr size_t longest = 40;
    if (typed.size() < 2 || typed.size() > longest || std::empty(known)) return nullptr;
    const auto slips = [&](const auto& one) { return slips_between(typed, std::invoke(name, one)); };
    const auto best = std::ranges::min_element(known, {}, slips);
    return slips(*best) <= (typed.size() < 6 ? 1U : 2U) ? &*best : nullptr;
}

}  // namespace weir
