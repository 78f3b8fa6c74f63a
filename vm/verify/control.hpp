#pragma once

#include <array>

#include "vm/program/flow_graph.hpp"
#include "vm/verify/facts.hpp"

namespace weir {

/// Where control can go from a block, given the branches that are proven dead: its `target` and `next`, or `no_block`.
std::array<BlockId, 2> live_successors(const Block& block, const Code& code, const Facts& facts);

/// Which blocks run or not at the say of which branches.
class ControlDependence {
public:
    /// It borrows nothing.
    ControlDependence(const FlowGraph& graph, const Code& code, const Facts& facts);

    const std::array<BlockId, 2>& successors(BlockId block) const { return successors_[block]; }
    /// The blocks that can run after `block`'s branch, before its paths have all met again.
    std::vector<BlockId> governed_by(BlockId block) const;

private:
    /// From the end that all exits lead to, which is numbered after the last block.
    std::vector<BlockId> backward_postorder() const;

    std::vector<std::array<BlockId, 2>> successors_;
    std::vector<BlockId> meeting_;  ///< Each block's immediate post-dominator.
};

}  // namespace weir
