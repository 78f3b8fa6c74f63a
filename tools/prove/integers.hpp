#pragma once

#include <z3++.h>

namespace weir::prove {

/// A formula about integers that can hold if `formula`, which is about words, can. Sums, differences, quotients and
/// unsigned comparisons keep their meaning, as do products that do not wrap. Anything else gives some word or other.
z3::expr as_integers(const z3::expr& formula);

}  // namespace weir::prove
