#pragma once

#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// Makes one test of the like terms in each `a or b or ...` and each `not a and not b and ...`, with all their values.
/// Returns how many tests are left.
size_t merge_chains(Clause& clause);

}  // namespace weir::filter
