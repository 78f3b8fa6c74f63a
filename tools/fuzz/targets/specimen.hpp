// What the targets whose inputs are eBPF programs share.
#pragma once

#include "tools/fuzz/generate/programs.hpp"
#include "tools/fuzz/target.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// Inputs are `Specimen`s, and their text is assembly that `weir verify` reads.
extern const Form specimen_form;

/// Small enough that a loop with no end is soon given up.
constexpr uint64_t fuzzed_analysis_budget = 2'000;

inline Constraints fuzzed_constraints() {
    Constraints constraints;
    constraints.analysis_budget = fuzzed_analysis_budget;
    return constraints;
}

/// Some seeds also stand for a policy.
inline Constraints fuzzed_constraints(uint32_t seed) {
    Constraints constraints = fuzzed_constraints();
    Random random(seed);
    if (random.percent(5)) constraints.verdicts = observes | (random.next() & any_action);
    if (random.percent(2)) constraints.max_instructions = random.below(100);
    return constraints;
}

}  // namespace weir::fuzz
