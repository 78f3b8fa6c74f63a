// What the targets whose inputs are eBPF programs share.
#pragma once

#include "tools/fuzz/generate/programs.hpp"
#include "tools/fuzz/target.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// Inputs are `Specimen`s, and their text is assembly that `weir verify` reads.
extern const Form specimen_form;

/// Small enough that a loop with no end is soon given up.
constexpr uint64_t fuzzed_analysis_budget = 5'000;

inline Constraints fuzzed_constraints() {
    Constraints constraints;
    constraints.analysis_budget = fuzzed_analysis_budget;
    return constraints;
}

}  // namespace weir::fuzz
