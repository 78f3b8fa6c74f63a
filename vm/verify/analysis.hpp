#pragma once

#include "vm/verify/invariant.hpp"
#include "vm/verify/step.hpp"

namespace weir {

/// What outlasts one attempt at a proof.
struct Search {
    std::vector<bool> keep_apart;  ///< For each block: whether to follow its paths one by one, as far as there is room.
    Guide* guide = nullptr;
    uint64_t spent = 0;            ///< Of the budget.
    std::vector<BlockId> running;  ///< A block of each function that is running. After a failure, where it was.
};

/// Follows every path through a program, joining them where they meet. Throws `Unproven` where a step is not proven
/// safe, and a `Refusal` for a limit.
Facts analyse(const Subject& subject, Search& search);

// Each of these throws a `Refusal`.

std::pair<Code, FlowGraph> analysable(const Program& program);
/// Analyses it as often as it takes, starting from the blocks that `search` keeps apart.
Facts prove(const Subject& subject, Search& search);
/// Analyses it once, as the certificate says. `search` must be new.
Facts follow(const Subject& subject, const Certificate& certificate, Search& search);

}  // namespace weir
