// A program's functions and basic blocks, in an order that suits one pass over them.
#pragma once

#include <limits>

#include "vm/isa/encoding.hpp"
#include "vm/isa/registers.hpp"

namespace weir {

using BlockId = uint32_t;
constexpr BlockId no_block = std::numeric_limits<BlockId>::max();

/// A bit for each eight bytes of a function's stack.
using SlotSet = uint64_t;
/// Empty if `offset`, from r10, is not in the stack.
constexpr SlotSet slot_at(int64_t offset) {
    return offset < 0 && offset >= -8 * 64 ? SlotSet{1} << (-offset - 1) / 8 : 0;
}

struct Block {
    Pc first;
    Pc last;
    BlockId next = no_block;    ///< Where control falls through to.
    BlockId target = no_block;  ///< Where the last instruction jumps or branches to.
    BlockId loop_end = 0;       ///< If anything jumps back here, the last block of the loop that it closes.
    RegisterSet live;           ///< Registers whose values on entry may be read.
    RegisterSet tested;         ///< Those of them that its branch depends on.
    SlotSet live_slots = 0;     ///< As `live`, for the stack, but only counting loads that name r10.
};

struct Function {
    Pc first;
    Pc end;
    BlockId entry;
};

struct FlowGraph {
    std::vector<Function> functions;  ///< In the order of the code, so the program's own is first.
    /// Only those that a function's entry leads to. Each comes after its predecessors, back edges aside, and the
    /// blocks of a loop are consecutive.
    std::vector<Block> blocks;
    bool has_loops = false;

    /// The index of the function that holds `pc`.
    size_t function_at(Pc pc) const;
};

struct Helper;

/// The helper that an instruction calls at any hook of the kernel's, or null.
const Helper* helper_called(const Instruction& in);
/// As `register_use`, but a helper reads only the arguments that it has.
RegisterUse use_by(const Instruction& in);

/// Whether it is a call of the helper that runs a function of the program.
bool calls_back(const Instruction& instruction);

/// A function starts at 0, at each call's target and at each callback, and control may leave it only by `exit`.
std::variant<FlowGraph, Malformed> flow_graph(const Code& code);

}  // namespace weir
