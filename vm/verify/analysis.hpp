#pragma once

#include "vm/verify/verifier.hpp"

namespace weir {

/// Follows every path through a program, joining them where they meet. Throws a `Refusal`.
Facts analyse(const Program& program, const Code& code, const FlowGraph& graph, const Constraints& constraints);

}  // namespace weir
