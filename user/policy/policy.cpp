#include "user/policy/policy.hpp"

#include <linux/bpf.h>

#include "vm/program/helper.hpp"
#include "vm/program/map.hpp"

namespace weir {

/// Unless they are named, a program may not ask the host's network stack anything, or write to the kernel's log.
bool Policy::allows(const Helper& helper) const {
    if (helpers) return helpers->contains(helper.name);
    return !(helper.traits & Helper::needs_stack) && helper.number != BPF_FUNC_trace_printk;
}

/// Unless they are named, it may not have the kinds that hold the host's devices, sockets or cgroups.
bool Policy::allows(const MapKind& kind) const {
    return map_kinds ? map_kinds->contains(kind.name) : !(kind.uses & (redirects | holds_cgroups));
}

}  // namespace weir
