// What it takes for domains to share a map safely.
#pragma once

#include "user/domain/residents.hpp"

namespace weir {

/// Throws an `Error` unless the holders declare the map alike and it can be shared. It then makes the map read-only in
/// the programs of those that only read it, so that the verifier holds them to that.
void apply_grant(const DomainPlan& plan, const DomainPlan::Grant& grant, Residents& residents);

/// Adds to each holder's policy the labels that the map can bring it from the others, as they are now cleared. Returns
/// the domains whose policies have changed.
std::set<DomainPlan::Id> carry_labels(const DomainPlan& plan, const DomainPlan::Grant& grant, Residents& residents);

/// An explanation, if a holder could let a secret out to someone whom the domain that it came from would not.
std::optional<std::string> find_wider_release(const DomainPlan& plan, const DomainPlan::Grant& grant,
                                              const Residents& residents);

}  // namespace weir
