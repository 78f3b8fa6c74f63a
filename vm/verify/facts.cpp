#include "vm/verify/facts.hpp"

#include <algorithm>

#include "vm/program/helper.hpp"

namespace weir {

uint64_t cost_with_tail_calls(const Facts& first, std::span<const Facts* const> targets) {
    uint64_t onward = 0, last = 0;
    for (const Facts* target : targets) {
        last = std::max(last, target->max_instructions);
        if (target->tail_calls) onward = std::max(onward, target->max_instructions);
    }
    return first.max_instructions + (first.tail_calls ? (max_tail_calls - 1) * onward + last : 0);
}

}  // namespace weir
