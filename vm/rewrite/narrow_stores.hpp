// When it hardens a program, Linux 6.1 refuses a store of under eight bytes into a slot of the stack that holds a
// spilled register. It takes for one any bounded number that was stored at the slot's start, so ordinary structs and
// buffers fall foul of that.
#pragma once

#include "vm/verify/survey.hpp"

namespace weir {

/// The same program with no such store, or nothing if it has no narrow ones. Some bounds may no longer be provable.
std::optional<Program> without_stores_over_spills(const Surveyed& program);

}  // namespace weir
