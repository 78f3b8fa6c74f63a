// Relations that might always hold of an agent. None has a number in it that was learnt from a capture.
#pragma once

#include "user/agent/harden/rehearsal.hpp"

namespace weir::agent::harden {

struct Candidate {
    /// What it adds to each packet's work, from least to most.
    enum class Cost : uint8_t { nothing, tally, twin };

    Cost cost;
    std::string text;
    std::string reason;
    /// Each must be above 0 in some honest run. What is only true of a count that never moved says nothing.
    std::vector<std::string> evidence;
};

/// `plain` is the agent as its manifest has it. These may use only the `available` witnesses.
std::vector<Candidate> candidates_for(const Subject& plain, const Witnesses& available);

}  // namespace weir::agent::harden
