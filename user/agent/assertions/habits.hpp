// What a program does to its maps, which decides what can be asserted of them.
#pragma once

#include <set>

#include "vm/verify/survey.hpp"

namespace weir::agent {

/// A map, and an offset in its values.
using Counter = std::pair<MapIndex, uint32_t>;

/// What a program does besides giving a verdict.
struct Habits {
    std::set<MapIndex> changed;  ///< The maps that it can change, but for its assertions' records.
    std::set<MapIndex> updated;  ///< Those of them that it gives to `bpf_map_update_elem`.
    std::set<Counter> counters;  ///< The 64-bit fields that it changes only by atomic additions.
    /// Whether it only adds keys and counts, so that packets which run at once cannot come out differently.
    bool commutes = true;
    bool reads_world = false;  ///< The clock or the network stack, which in the kernel do not keep still.
    std::string against_twin;  ///< Why it cannot run twice, if it cannot.
};

/// Throws a `Refusal` if it cannot be verified.
Habits habits_of(const Program& program);

/// The field that the instruction adds to, if that is all that it does and it is always the same one.
std::optional<Counter> counter_at(const Surveyed& proof, Pc pc);

}  // namespace weir::agent
