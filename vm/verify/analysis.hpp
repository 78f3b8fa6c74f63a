#pragma once

#include "vm/verify/step.hpp"

namespace weir {

/// What outlasts one attempt at a proof.
struct Search {
    std::vector<bool> keep_apart;  ///< For each block: whether to follow its paths one by one, as far as there is room.
    uint64_t spent = 0;            ///< Of the budget.
    std::vector<BlockId> running;  ///< A block of each function that is running. After a failure, where it was.
};

/// Follows every path through a program, joining them where they meet. Throws `Unproven` where a step is not proven
/// safe, and a `Refusal` for a limit.
Facts analyse(const Subject& subject, Search& search);

}  // namespace weir
