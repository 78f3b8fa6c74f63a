#include "vm/rewrite/needed_bytes.hpp"

#include <utility>

#include "vm/verify/control.hpp"
#include "vm/verify/flows.hpp"

namespace weir {

NeededBytes::NeededBytes(const Original& original)
    : original_(original), read_by_callees_(original.graph.functions.size()) {
    for (Pc pc = 0; pc < original.code.size(); ++pc)
        for (const Touch& touch : original.survey.touches(pc))
            if (touch.reads && touch.pointer.type == Type::stack &&
                touch.pointer.subject != original.graph.function_at(pc))
                read_by_callees_[touch.pointer.subject] |= Stack::bytes_of(touch.extent);

    const std::vector<Block>& blocks = original.graph.blocks;
    std::vector<ByteSet> on_entry(blocks.size());
    for (bool grew = true; std::exchange(grew, false);) {
        for (BlockId id = blocks.size(); id-- > 0;) {
            ByteSet needed;
            for (const BlockId to : live_successors(blocks[id], original.code, original.facts))
                if (to != no_block) needed |= on_entry[to];
            for (Pc pc = blocks[id].last + 1; pc-- > blocks[id].first;) {
                if (is_packet_read(original.code[pc]) || std::holds_alternative<Store>(original.code[pc]))
                    after_[pc] = needed;
                step_back(pc, needed);
            }
            grew |= std::exchange(on_entry[id], needed) != needed && original.graph.has_loops;
        }
    }
}

void NeededBytes::step_back(Pc pc, ByteSet& needed) const {
    const bool calls = std::holds_alternative<CallLocal>(original_.code[pc]) || calls_back(original_.code[pc]);
    if (!calls && original_.survey.touches(pc).empty()) return;
    const size_t function = original_.graph.function_at(pc);
    const auto is_own = [&](const Touch& touch) {
        return touch.pointer.type == Type::stack && touch.pointer.subject == function;
    };
    for (const Touch& touch : original_.survey.touches(pc))
        if (is_own(touch) && touch.writes && touch.is_whole) needed &= ~Stack::bytes_of(touch.extent);
    for (const Touch& touch : original_.survey.touches(pc))
        if (is_own(touch) && touch.reads) needed |= Stack::bytes_of(touch.extent);
    if (calls) needed |= read_by_callees_[function];
}

std::vector<Extent> NeededBytes::of_read(Pc pc, int64_t size) const {
    const Value* buffer = original_.survey.value(pc, r3);
    if (!buffer || buffer->type != Type::stack || buffer->subject != original_.graph.function_at(pc) ||
        !buffer->number.is_constant())
        return {{0, size}};

    std::vector<Extent> stretches;
    for (int64_t byte = 0; byte < size; ++byte) {
        if (!after_.at(pc)[stack_size + signed_low(buffer->number) + byte]) continue;
        if (stretches.empty() || stretches.back().end != byte) stretches.push_back({byte, byte});
        ++stretches.back().end;
    }
    return stretches;
}

}  // namespace weir
