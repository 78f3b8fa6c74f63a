// The small things that every generator draws.
#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "tools/traffic/random.hpp"
#include "vm/base/bytes.hpp"

namespace weir::fuzz {

using traffic::Random;
using Octets = std::vector<uint8_t>;

inline Octets octets_of(std::string_view text) { return {text.begin(), text.end()}; }
inline std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

template <class Choice>
Choice one_of(Random& random, std::initializer_list<Choice> choices) {
    return choices.begin()[random.below(choices.size())];
}

/// Mostly the numbers at which arithmetic goes wrong: near zero, and near a power of two.
uint64_t awkward_number(Random& random);

/// Noise, small numbers or extremes, so that comparisons go both ways and ranges are met at their ends.
void fill_awkwardly(std::span<uint8_t> bytes, Random& random);

}  // namespace weir::fuzz
