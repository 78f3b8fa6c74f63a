#include "vm/verify/control.hpp"

#include <ranges>
#include <set>
#include <utility>

namespace weir {

std::array<BlockId, 2> live_successors(const Block& block, const Code& code, const Facts& facts) {
    const Fact& fact = facts.at[block.last];
    const bool branches = std::holds_alternative<Branch>(code[block.last]);
    const bool goes_on = block.next != no_block && facts.at[block.last + 1].reached;
    return {(branches ? fact.jumps : fact.reached) ? block.target : no_block,
            (branches ? fact.falls_through : fact.reached && goes_on) ? block.next : no_block};
}

// As in Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm", with the edges reversed.
ControlDependence::ControlDependence(const FlowGraph& graph, const Code& code, const Facts& facts) {
    const BlockId end = graph.blocks.size();
    for (const Block& block : graph.blocks) successors_.push_back(live_successors(block, code, facts));
    const std::vector<BlockId> order = backward_postorder();
    std::vector<BlockId> rank(end + 1);
    for (BlockId position = 0; const BlockId id : order) rank[id] = position++;

    meeting_.assign(end + 1, no_block);
    meeting_[end] = end;
    const auto common = [&](BlockId a, BlockId b) {
        while (a != b) rank[a] < rank[b] ? a = meeting_[a] : b = meeting_[b];
        return a;
    };
    for (bool changed = true; std::exchange(changed, false);) {
        for (const BlockId id : order | std::views::reverse | std::views::drop(1)) {
            BlockId found = no_block;
            for (const BlockId to : successors_[id])
                if (to != no_block && meeting_[to] != no_block) found = found == no_block ? to : common(found, to);
            if (found == no_block) found = end;
            changed |= std::exchange(meeting_[id], found) != found;
        }
    }
}

std::vector<BlockId> ControlDependence::backward_postorder() const {
    const BlockId end = successors_.size();
    std::vector<std::vector<BlockId>> unvisited(end + 1);
    for (BlockId id = 0; id < end; ++id) {
        if (successors_[id] == std::array{no_block, no_block}) unvisited[end].push_back(id);
        for (const BlockId to : successors_[id])
            if (to != no_block) unvisited[to].push_back(id);
    }
    std::vector<BlockId> order;
    std::vector<bool> seen(end);
    for (std::vector<BlockId> path{end}; !path.empty();) {
        std::vector<BlockId>& left = unvisited[path.back()];
        if (left.empty()) {
            order.push_back(path.back());
            path.pop_back();
            continue;
        }
        const BlockId from = left.back();
        left.pop_back();
        if (!seen[from]) path.push_back(from);
        seen[from] = true;
    }
    return order;
}

std::vector<BlockId> ControlDependence::governed_by(BlockId block) const {
    std::set<BlockId> found;
    for (std::vector<BlockId> work{block}; !work.empty();) {
        const BlockId from = work.back();
        work.pop_back();
        for (const BlockId to : successors_[from])
            if (to != no_block && to != meeting_[block] && found.insert(to).second) work.push_back(to);
    }
    return {found.begin(), found.end()};
}

}  // namespace weir
