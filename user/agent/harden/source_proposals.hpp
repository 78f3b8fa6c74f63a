// Assertions that only the program's source can hold.
#pragma once

#include "user/agent/harden/rehearsal.hpp"

namespace weir::agent::harden {

struct SourceProposal {
    std::string place;  ///< It goes after this line,
    std::string code;   ///< which reads so.
    std::string line;
};

/// A look-up in an array leaves no trace in any map if it fails, and fails for a twin too. This gives an assertion for
/// each that is a statement of its own, in case its index is always within the array.
std::map<Site, SourceProposal> array_lookups(const Subject& subject);

}  // namespace weir::agent::harden
