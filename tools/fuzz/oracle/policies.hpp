// What `admit` promises, held against real runs. Each check throws a `Finding`, and returns whether it could judge.
#pragma once

#include <set>

#include "tools/fuzz/oracle/observation.hpp"
#include "user/policy/admission.hpp"

namespace weir::fuzz {

/// It grants every hook, action, helper and kind of map, and nothing is secret.
Policy generous_policy();

/// Runs the programs over two captures, with two sets of the host's maps, that differ only in what `policy` calls
/// secret. Returns the outputs that differ, among "verdicts", "frames", "log", "cost", "ledger" and the names of the
/// maps that may hold no secret. The ledger stands for the cost where there is one.
std::set<std::string> leaks_of(const std::vector<Verified>& programs, const Policy& policy, size_t frames,
                               uint64_t seed);

/// That runs with no stop gave what the original's did, but for the neutral verdict in place of its synonyms.
void require_same_results(const Observation& admitted, const Observation& original, const Hook& hook);

/// Under a policy drawn from `seed`, it is refused, or stopped, or does as it did and is charged exactly.
bool check_preservation(const Program& program, uint32_t seed);
/// Under a policy drawn from `seed`, it is refused or leaks nothing.
bool check_non_interference(const Program& program, uint32_t seed);

}  // namespace weir::fuzz
