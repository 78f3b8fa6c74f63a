#pragma once

#include "vm/verify/invariant.hpp"
#include "vm/verify/step.hpp"

namespace weir {

/// Steers an analysis, as to follow a program as it will run once guards are added, or only some of its paths. What
/// that finds is no proof of anything.
class Overseer {
public:
    virtual ~Overseer() = default;

    /// An attempt begins.
    virtual void restart() = 0;
    /// May reorder the states that are about to run a block.
    virtual void line_up(std::vector<State>&) {}
    /// Calls `step`, which runs the instruction on `state`, unless the run surely stops here. Says whether it did.
    virtual bool run(Pc pc, State& state, const std::function<void()>& step) = 0;
    /// Whether a branch can go this way. `narrow` gives the proof's answer, and narrows `state`.
    virtual bool assume(Pc pc, State& state, bool taken, const std::function<bool()>& narrow) = 0;
    /// Whether control may come back to the head of a loop, for this many times since it entered.
    virtual bool allows_repeat(BlockId head, uint64_t repeat) = 0;
};

/// What outlasts one attempt at a proof.
struct Search {
    std::vector<bool> keep_apart;  ///< For each block: whether to follow its paths one by one, as far as there is room.
    Guide* guide = nullptr;
    uint64_t spent = 0;            ///< Of the budget.
    std::vector<BlockId> running;  ///< A block of each function that is running. After a failure, where it was.
    Overseer* overseer = nullptr;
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
