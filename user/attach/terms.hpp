// From what a caller asks for, and what is at the hook already, to a lease.
#pragma once

#include "user/attach/attachment.hpp"

namespace weir::attach {

struct Terms {
    Lease lease;
    Tenant* replaced = nullptr;
    bool has_anchor = false;  ///< weir holds the hook already, as `lease` says.
};

/// Throws an `Error` if that cannot be had.
Terms agree_terms(Registry& registry, const ProgramSet& programs, const AttachOptions& options);

}  // namespace weir::attach
