// Finding leases. The kernel names a map only to one who opens it, and opening a program array that has lost its last
// holder can leak it for good. Programs are harmless to open and list their maps, so leases are found through those.
#pragma once

#include <vector>

#include "user/attach/tenant.hpp"

namespace weir::attach {

/// A program that never runs, and whose only map is the tenant's lease. While it is held, the lease is found.
Descriptor load_beacon(const Tenant& tenant);

/// The tenants of a network namespace, with only their leases open. That includes dead ones that a dispatcher still
/// has. Nothing, without CAP_SYS_ADMIN.
std::optional<std::vector<Tenant>> survey(uint64_t network);

}  // namespace weir::attach
