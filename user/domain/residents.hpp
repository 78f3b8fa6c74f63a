// From a plan to programs that may run: each is charged for, and cleared under its domain's policy.
#pragma once

#include <map>

#include "user/domain/plan.hpp"
#include "user/policy/clearance.hpp"

namespace weir {

/// A domain's program.
struct Resident {
    ProgramFile file;
    ChosenPrograms entries;
    HookPlace place;  ///< Without its target.
    Policy policy;    ///< Its domain's, with what granted maps bring in.
    Clearance clearance;

    /// Requires it to have the map.
    MapIndex index_of(std::string_view map) const;
};

using Residents = std::map<DomainPlan::Id, Resident>;

/// A packet meets the hooks in the kernel's order, and the programs at one hook in the plan's.
std::vector<DomainPlan::Id> running_order(const Residents& residents);

struct ClearedPlan {
    DomainPlan plan;
    DomainTree tree;  ///< With every map charged.
    Residents residents;
};

/// If a program or a grant is refused, returns the explanation. Throws an `Error` if a file is amiss, or if the plan
/// gives away more than there is. Per-CPU maps are charged for `cpus`.
std::variant<ClearedPlan, std::string> clear(DomainPlan plan, unsigned cpus);

}  // namespace weir
