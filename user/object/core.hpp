// CO-RE: moving a program's accesses from the structs that it declared to the kernel's, matching fields by name.
#pragma once

#include "user/object/routines.hpp"

namespace weir::object {

struct CoreRelocation {
    Pc pc;
    TypeId root;
    std::string_view path;  ///< Such as "0:2:1": an index into an array of `root`, then members and elements.
    uint32_t kind;          ///< The kernel's `bpf_core_relo_kind`.
};

/// Refuses the routine if one of them is about a type that has no `Layout`.
void relocate_core(Routine& routine, std::span<const CoreRelocation> relocations, const Types& types,
                   std::string_view file);

}  // namespace weir::object
