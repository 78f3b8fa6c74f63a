// Whether enough replicas agree, and on what. Hosts vote on carried state, and the owner on results.
#pragma once

#include "user/agent/charter.hpp"

namespace weir::agent {

/// Whether they have the same maps, keys and bytes, but for numbers that are within the stage's tolerance or slack. If
/// it has slack, a key that one lacks counts as zeros. A malformed state agrees with none.
bool agree(const Charter& charter, const Stage& stage, const State& one, const State& other);

/// The state that a vote gives, or nothing unless a quorum of the ballots, one for each host, all agree with each
/// other.
///
/// Each number is the median of all the ballots, held to the range of that quorum, and a key stays if a quorum have it.
/// So t liars cannot block t+1 honest ballots, nor move a number outside their range. While fewer honest ones are in,
/// liars can move it by the tolerance at most.
///
/// The order of the ballots does not matter, but each has a part in the result. So whoever counts a vote names *all*
/// that it passed here as its entry's parents, dissenters too, and the owner can count again.
std::optional<State> count_votes(const Charter& charter, const Stage& stage, std::vector<const State*> ballots);

}  // namespace weir::agent
