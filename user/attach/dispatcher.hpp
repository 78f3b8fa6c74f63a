// The program that stands at a hook, and calls weir's programs there in turn. They are loaded unchanged, and reached by
// a tail call from a function, which the kernel turns into a direct jump and which returns to the function's caller.
#pragma once

#include <span>

#include "user/attach/tenant.hpp"
#include "user/hook/kernel_program.hpp"

namespace weir::attach {

constexpr const char* dispatcher_name = "weir_dispatch";

/// Each takes up to two of a packet's 33 tail calls, and three of a program's 64 maps.
constexpr size_t max_tenants = 16;

/// A tracer's slot has two programs. The first runs before all others and returns 1 to ask for the second, which runs
/// last and finds this in its counters.
struct Outcome {
    uint32_t verdict;
    uint32_t decider;  ///< The id of the tenant that gave it, or 0 if all were neutral.
};

/// Tracers first, then by priority, then by age.
bool runs_before(const Tenant& left, const Tenant& right);

/// For the programs of that lease.
LoadOptions load_options_for(const Lease& lease, std::span<const int> maps);

/// What the hook should run for these tenants, in any order: a dispatcher, or a lone program that needs none.
Descriptor entry_program(std::vector<const Tenant*> tenants);

}  // namespace weir::attach
