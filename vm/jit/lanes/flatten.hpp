#pragma once

#include "vm/jit/lanes/graph.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

struct Flattened {
    Graph graph;
    NodeId verdict;
    /// The packets whose paths need more than lanes can do. Lanes have no side effects, so these simply start again
    /// in the scalar code.
    NodeId escaped;
    const uint8_t* table;  ///< The program's own, or null.
};

/// Turns branches into masks: every block runs, for the packets that reach it.
/// Gives nothing if the program is huge, or if no packet could finish in lanes.
std::optional<Flattened> flatten(const Verified& program);

}  // namespace weir::jit
