#include "vm/program/flow_graph.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>

#include "vm/program/helper.hpp"

namespace weir {
namespace {

using Blocks = std::vector<Block>;

std::array<BlockId, 2> successors(const Block& block) { return {block.target, block.next}; }

const Pc* jump_target(const Instruction& in) { return std::holds_alternative<CallLocal>(in) ? nullptr : target_of(in); }

/// Whether it is a call of a helper that can return in several states. Like a local call, that ends its block.
bool has_outcomes(const Instruction& in) {
    const Helper* helper = helper_called(in);
    return helper && (calls_back(in) || (helper->traits & Helper::spares_on_failure));
}

std::vector<Function> find_functions(const Code& code) {
    std::vector<Pc> starts{0, static_cast<Pc>(code.size())};
    for (Pc pc = 0; pc < code.size(); ++pc) {
        if (const auto* call = std::get_if<CallLocal>(&code[pc])) starts.push_back(call->target);
        if (const LoadImmediate* load = callback_load(code[pc])) starts.push_back(callback_of(*load, pc));
    }
    std::ranges::sort(starts);
    std::vector<Function> functions;
    for (size_t i = 0; i + 1 < starts.size(); ++i)
        if (starts[i] != starts[i + 1]) functions.push_back({starts[i], starts[i + 1], no_block});
    return functions;
}

/// A function's blocks, in the order of the code.
Blocks split(const Code& code, const Function& function) {
    if (can_fall_through(code[function.end - 1]))
        throw Malformed{function.end - 1, "control runs past the end of the function, which must finish with exit"};

    std::vector<BlockId> block_starting(function.end - function.first + 1, no_block);
    const auto starting_at = [&](Pc pc) -> BlockId& { return block_starting[pc - function.first]; };
    starting_at(function.first) = 0;
    for (Pc pc = function.first; pc < function.end; ++pc) {
        if (target_of(code[pc]) || has_outcomes(code[pc]) || !can_fall_through(code[pc])) starting_at(pc + 1) = 0;
        const Pc* target = jump_target(code[pc]);
        if (!target) continue;
        if (*target < function.first || *target >= function.end) throw Malformed{pc, "it jumps into another function"};
        starting_at(*target) = 0;
    }

    Blocks blocks;
    for (Pc pc = function.first; pc < function.end; ++pc) {
        if (starting_at(pc) != no_block) {
            starting_at(pc) = blocks.size();
            blocks.push_back({pc});
        }
        blocks.back().last = pc;
    }
    for (Block& block : blocks) {
        if (can_fall_through(code[block.last])) block.next = starting_at(block.last + 1);
        if (const Pc* target = jump_target(code[block.last])) block.target = starting_at(*target);
    }
    return blocks;
}

/// Moves each block to `position[its index]`, or drops it if that is `no_block`.
Blocks rearranged(const Blocks& blocks, const std::vector<BlockId>& position) {
    Blocks moved(blocks.size() - std::ranges::count(position, no_block));
    for (BlockId id = 0; id < blocks.size(); ++id) {
        if (position[id] == no_block) continue;
        Block& block = moved[position[id]] = blocks[id];
        if (block.next != no_block) block.next = position[block.next];
        if (block.target != no_block) block.target = position[block.target];
    }
    return moved;
}

Blocks in_reverse_postorder(const Blocks& blocks) {
    std::vector<uint8_t> edges_taken(blocks.size());
    std::vector<BlockId> postorder;
    for (std::vector<BlockId> path{0}; !path.empty();) {
        const BlockId id = path.back();
        if (edges_taken[id] == 2) {
            postorder.push_back(id);
            path.pop_back();
        } else if (const BlockId to = successors(blocks[id])[edges_taken[id]++]; to != no_block && !edges_taken[to]) {
            path.push_back(to);
        }
    }
    std::vector<BlockId> position(blocks.size(), no_block);
    for (BlockId left = postorder.size(); const BlockId id : postorder) position[id] = --left;
    return rearranged(blocks, position);
}

/// The lists of all the blocks lie end to end in one array.
class Predecessors {
public:
    explicit Predecessors(const Blocks& blocks) : starts_(blocks.size() + 1) {
        for (const Block& block : blocks)
            for (const BlockId to : successors(block))
                if (to != no_block) ++starts_[to];
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        all_.resize(starts_.back());
        for (BlockId id = blocks.size(); id-- > 0;)
            for (const BlockId to : successors(blocks[id]))
                if (to != no_block) all_[--starts_[to]] = id;
    }

    std::span<const BlockId> of(BlockId id) const {
        return std::span(all_).subspan(starts_[id], starts_[id + 1] - starts_[id]);
    }

private:
    std::vector<uint32_t> starts_;
    std::vector<BlockId> all_;
};

/// For blocks in reverse postorder: the head of the innermost loop round each, or `no_block`.
std::vector<BlockId> enclosing_heads(const Blocks& blocks) {
    const Predecessors predecessors(blocks);
    std::vector<BlockId> heads(blocks.size(), no_block);
    std::vector<BlockId> outermost(blocks.size());  // A union-find forest, so that inner loops are walked only once.
    std::iota(outermost.begin(), outermost.end(), 0);
    std::vector<BlockId> work;
    for (BlockId head = blocks.size(); head-- > 0;) {
        std::ranges::copy(predecessors.of(head), std::back_inserter(work));
        while (!work.empty()) {
            BlockId member = work.back();
            work.pop_back();
            while (outermost[member] != member) member = outermost[member] = outermost[outermost[member]];
            if (member <= head) continue;
            heads[member] = outermost[member] = head;
            std::ranges::copy(predecessors.of(member), std::back_inserter(work));
        }
    }
    return heads;
}

bool has_back_edge(const Blocks& blocks) {
    for (BlockId id = 0; id < blocks.size(); ++id)
        if (blocks[id].next <= id || blocks[id].target <= id) return true;
    return false;
}

Blocks with_loops_together(Blocks blocks) {
    const std::vector<BlockId> heads = enclosing_heads(blocks);
    std::vector<BlockId> extent(blocks.size(), 1);
    for (BlockId id = blocks.size(); id-- > 0;)
        if (heads[id] != no_block) extent[heads[id]] += extent[id];

    std::vector<BlockId> position(blocks.size());
    std::vector<BlockId> next_in_loop(blocks.size());
    for (BlockId id = 0, next_outside = 0; id < blocks.size(); ++id) {
        BlockId& next = heads[id] == no_block ? next_outside : next_in_loop[heads[id]];
        position[id] = next;
        next += extent[id];
        next_in_loop[id] = position[id] + 1;
        blocks[id].loop_end = next - 1;
    }
    return rearranged(blocks, position);
}

RegisterSet tested_by(const Code& code, const Block& block) {
    if (!std::holds_alternative<Branch>(code[block.last])) return {};
    RegisterSet tested = register_use(code[block.last]).read;
    for (Pc pc = block.last; pc-- > block.first && tested.any();) {
        const RegisterUse use = register_use(code[pc]);
        if ((use.written & tested).any())
            tested = (tested & ~use.written) | (std::holds_alternative<Alu>(code[pc]) ? use.read : 0);
    }
    return tested;
}

/// Each register and slot spreads backwards from its reads, and passes each block at most once.
void find_live_values(const Code& code, Blocks& blocks) {
    std::vector<std::pair<RegisterSet, SlotSet>> written(blocks.size());
    for (BlockId id = 0; Block & block : blocks) {
        auto& [registers, slots] = written[id++];
        block.tested = tested_by(code, block);
        for (Pc pc = block.first; pc <= block.last; ++pc) {
            const RegisterUse use = use_by(code[pc]);
            block.live |= use.read & ~registers;
            registers |= use.written;
            if (const auto* load = std::get_if<Load>(&code[pc]); load && load->from.base == frame_pointer)
                block.live_slots |= slot_at(load->from.offset) & ~slots;
            if (const auto* store = std::get_if<Store>(&code[pc]); store && store->to.base == frame_pointer)
                slots |= slot_at(store->to.offset);  // Even part of a slot is the end of a pointer there.
        }
    }
    const Predecessors predecessors(blocks);
    std::vector<BlockId> work(blocks.size());
    std::iota(work.begin(), work.end(), 0);
    while (!work.empty()) {
        const BlockId id = work.back();
        work.pop_back();
        for (const BlockId from : predecessors.of(id)) {
            const RegisterSet registers = blocks[id].live & ~written[from].first & ~blocks[from].live;
            const SlotSet slots = blocks[id].live_slots & ~written[from].second & ~blocks[from].live_slots;
            blocks[from].live |= registers;
            blocks[from].live_slots |= slots;
            if (registers.any() || slots != 0) work.push_back(from);
        }
    }
}

}  // namespace

const Helper* helper_called(const Instruction& in) {
    const auto* call = std::get_if<CallHelper>(&in);
    return call && !call->number.reg ? find_helper(call->number.imm) : nullptr;
}

RegisterUse use_by(const Instruction& in) {
    RegisterUse use = register_use(in);
    // A format decides how much printk reads. r1 always counts, because the memory hook numbers its helper otherwise.
    const Helper* helper = helper_called(in);
    if (!helper || helper->number == BPF_FUNC_trace_printk) return use;
    for (unsigned index = 1; index < helper->arguments.size(); ++index)
        if (helper->arguments[index] == Helper::Argument::none) use.read.reset(r1 + index);
    return use;
}

bool calls_back(const Instruction& instruction) {
    const auto* call = std::get_if<CallHelper>(&instruction);
    return call && call->number == Operand(BPF_FUNC_loop);
}

size_t FlowGraph::function_at(Pc pc) const {
    return std::ranges::upper_bound(functions, pc, {}, &Function::first) - functions.begin() - 1;
}

std::variant<FlowGraph, Malformed> flow_graph(const Code& code) try {
    if (code.empty()) return Malformed{0, "the program has no instructions"};
    FlowGraph graph{find_functions(code)};
    for (Function& function : graph.functions) {
        Blocks blocks = in_reverse_postorder(split(code, function));
        if (has_back_edge(blocks)) {
            blocks = with_loops_together(std::move(blocks));
            graph.has_loops = true;
        }
        find_live_values(code, blocks);
        function.entry = graph.blocks.size();
        for (Block block : blocks) {
            for (BlockId* id : {&block.next, &block.target, &block.loop_end})
                if (*id != no_block) *id += function.entry;
            graph.blocks.push_back(block);
        }
    }
    return graph;
} catch (const Malformed& malformed) {
    return malformed;
}

}  // namespace weir
