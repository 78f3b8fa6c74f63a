// A program's functions and basic blocks, in an order that suits one pass over them.
#pragma once

#include <limits>

#include "vm/isa/encoding.hpp"
#include "vm/isa/registers.hpp"

namespace weir {

using BlockId = uint32_t;
constexpr BlockId no_block = std::numeric_limits<BlockId>::max();

struct Block {
    Pc first;
    Pc last;
    BlockId next = no_block;    ///< Where control falls through to.
    BlockId target = no_block;  ///< Where the last instruction jumps or branches to.
    BlockId loop_end = 0;       ///< If anything jumps back here, the last block of the loop that it closes.
    RegisterSet live;           ///< Registers whose values on entry may be read.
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

    /// The index of the function that holds `pc`.
    size_t function_at(Pc pc) const;
};

/// A function starts at 0 and at each call's target, and control may leave it only by `exit`.
std::variant<FlowGraph, Malformed> flow_graph(const Code& code);

}  // namespace weir
