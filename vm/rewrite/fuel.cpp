#include "vm/rewrite/fuel.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace weir {
namespace {

/// Linux puts off one side of each fork, and holds 8,192 of those. The rest are for the code after the loops.
constexpr uint64_t max_forks = 7000;
/// To count a round, and for the stop that it may lead to.
constexpr uint64_t steps_for_fuel = 6;

}  // namespace

bool Fuel::covers(Pc pc) const {
    for (const auto& [head, limit] : limits_)
        for (BlockId id = head; id <= graph_.blocks[head].loop_end; ++id)
            if (pc >= graph_.blocks[id].first && pc <= graph_.blocks[id].last) return true;
    return false;
}

void Fuel::spend(uint64_t steps, uint64_t forks) {
    tally_.steps += steps;
    tally_.forks += forks;
}

void Fuel::note_spread(Pc pc, uint64_t spread) {
    uint64_t& known = tally_.spreads.try_emplace(pc, spread).first->second;
    tally_.drifts += spread > std::exchange(known, spread);
}

bool Fuel::has_several_paths(BlockId head) const {
    const BlockId last = graph_.blocks[head].loop_end;
    size_t edges = 0;
    for (BlockId id = head; id <= last; ++id)
        for (const BlockId to : {graph_.blocks[id].next, graph_.blocks[id].target}) edges += to >= head && to <= last;
    return edges > last - head + 1;
}

bool Fuel::allows_repeat(BlockId head, uint64_t repeat) {
    if (const auto limit = limits_.find(head); limit != limits_.end() && repeat > limit->second) return false;
    spend(steps_for_fuel, 0);
    // Where paths move an offset by different amounts, each round gives Linux one more state that it cannot merge.
    Loop& loop = tally_.loops[head];
    if (repeat > 1 && tally_.drifts > loop.drifts && has_several_paths(head))
        tally_.revisits += (tally_.steps - loop.steps) * repeat;
    loop = {std::max(loop.repeats, repeat), tally_.steps, tally_.drifts};
    if (tally_.steps + tally_.revisits > max_steps_ || tally_.forks > max_forks) throw Unaffordable{head};
    return true;
}

bool Fuel::cut(const std::vector<BlockId>& running, Unaffordable at) {
    std::pair<uint64_t, BlockId> longest{};
    for (const auto& [head, loop] : tally_.loops) {
        const auto is_inside = [&, first = head](BlockId id) {
            return id >= first && id <= graph_.blocks[first].loop_end;
        };
        if (limits_.contains(head) || is_inside(at.head) || std::ranges::any_of(running, is_inside))
            longest = std::max(longest, {loop.repeats, head});
    }
    if (longest.first < 2) return false;
    limits_[longest.second] = std::min(std::bit_floor(longest.first - 1), most);
    return true;
}

}  // namespace weir
