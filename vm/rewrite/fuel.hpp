// Decides which loops get fuel, and how much. Both verifiers follow a loop round by round, so it gets what they can
// afford: an analysis tallies what Linux's would have to do, and starts again with less fuel if that is too much.
#pragma once

#include <map>
#include <vector>

#include "vm/program/flow_graph.hpp"

namespace weir {

class Fuel {
public:
    static constexpr uint64_t most = 4096;

    /// Thrown to end an analysis.
    struct Unaffordable {
        BlockId head;
    };

    Fuel(const FlowGraph& graph, uint64_t max_steps) : graph_(graph), max_steps_(max_steps) {}

    /// By a loop's head: how often control may come back to it.
    const std::map<BlockId, uint64_t>& limits() const { return limits_; }

    /// Whether the instruction is in a loop that has fuel.
    bool covers(Pc pc) const;

    void restart() { tally_ = {}; }
    /// A fork is a branch that can go either way.
    void spend(uint64_t steps, uint64_t forks);
    /// Notes how widely the offset of an access may vary.
    void note_spread(Pc pc, uint64_t spread);
    bool allows_repeat(BlockId head, uint64_t repeat);

    /// Halves the fuel of the longest loop that had not ended by itself. False if there is none to halve.
    bool cut(const std::vector<BlockId>& running, Unaffordable at);

private:
    struct Loop {
        uint64_t repeats = 0;  ///< The most for one entry.
        uint64_t steps = 0;    ///< The tally's when its round began, as is `drifts`.
        uint64_t drifts = 0;
    };
    struct Tally {
        uint64_t steps = 0;
        uint64_t revisits = 0;  ///< Steps that Linux takes again, for paths that weir joins.
        uint64_t forks = 0;
        uint64_t drifts = 0;  ///< How often a spread has grown.
        std::map<Pc, uint64_t> spreads;
        std::map<BlockId, Loop> loops;
    };

    bool has_several_paths(BlockId head) const;

    const FlowGraph& graph_;
    uint64_t max_steps_;
    std::map<BlockId, uint64_t> limits_;
    Tally tally_;
};

}  // namespace weir
