#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <utility>

namespace weir {

/// Each caller with a function that it calls.
using Calls = std::set<std::pair<size_t, size_t>>;

/// The bytes of stack that the costliest chain of calls from function 0 takes, as Linux counts them.
uint32_t deepest_stack(std::span<const uint16_t> frame_sizes, const Calls& calls);

}  // namespace weir
