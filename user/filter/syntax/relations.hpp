// Comparisons of arithmetic, such as `tcp[13] & 2 != 0`.
#pragma once

#include "user/filter/syntax/tokens.hpp"
#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// Tells `(1 + 2) > len` from `(tcp)`, and `80 < len` from the 80 of `port 22 or 80`.
bool starts_relation(const Tokens& tokens);

Clause parse_relation(Tokens& tokens);

}  // namespace weir::filter
