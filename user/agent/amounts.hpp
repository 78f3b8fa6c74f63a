// Sums of currency, bytes and counts. A stranger chooses many of them, so none may wrap.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weir::agent {

constexpr uint64_t saturated_sum(uint64_t one, uint64_t other) { return one + std::min(other, UINT64_MAX - one); }
constexpr uint64_t left_of(uint64_t had, uint64_t spent) { return had - std::min(had, spent); }

}  // namespace weir::agent
