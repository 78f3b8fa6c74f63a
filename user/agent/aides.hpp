// Judging the programs that run in userland before and after an agent's stay.
#pragma once

#include "user/agent/admit.hpp"

namespace weir::agent {

/// A sifting program's packet holds the key, and then the value from here.
inline size_t sifted_value_offset(const MapSpec& map) { return (size_t{map.key_size} + 7) / 8 * 8; }

/// An aide is judged as a whole: all that it can read is taken to shape all that it can write. That is coarser than
/// `trace_flows`, but covers how often a sifting program runs, which no analysis of one run could.
struct JudgedAide {
    size_t index;  ///< In the cargo.
    Aide aide;
    std::map<MapIndex, Origin> read_at, written_at;  ///< Sifting a map counts as both.

    /// Adds to the maps' labels what it can put there. Throws a `Denial` if a secret can then be in a map for which
    /// `policy` has no place, or can steer the journey.
    void spread(std::span<Labels> labels, const Policy& policy) const;
};

/// The cargo's, in the order in which they run. Throws a `Denial`.
std::vector<JudgedAide> judge_aides(const Cargo& cargo, std::span<const MapTerms> maps, const Policy& policy,
                                    const Prover& prover);

}  // namespace weir::agent
