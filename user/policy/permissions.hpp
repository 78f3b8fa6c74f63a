// The rules of a policy that a program either keeps or breaks as it stands. Each function throws a `Refusal` that names
// the rule.
#pragma once

#include "user/policy/policy.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

/// What `maps` take when they are full, on a host with that many CPUs.
uint64_t memory_of(const Maps& maps, unsigned cpus);

/// Its hook, and all of its object's maps, since all are made.
void check_declarations(const Program& program, const Policy& policy, unsigned cpus);
/// The helpers that it can call, and what it can do to a packet other than by its verdict.
void check_conduct(const Surveyed& program, const Policy& policy);

}  // namespace weir
