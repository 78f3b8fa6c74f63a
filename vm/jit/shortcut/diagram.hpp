// A filter as a decision diagram: all that is left of it once every header's offset is a constant.
#pragma once

#include "vm/jit/lanes/graph.hpp"
#include "vm/jit/shortcut/sampler.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

struct Diagram {
    /// It is only for packets of at least this size, which is that of a bare TCP segment or IPv6 header on Ethernet.
    static constexpr uint32_t least_captured = 54;
    /// The leaf for a packet that needs more than lanes can do, or whose verdict is neither 0 nor 1.
    static constexpr uint32_t undecided = 2;

    /// Under `root` are only constants, which are leaves, and selections. Each selects by one comparison, for
    /// everyone, of words that involve no selection and no load but a field.
    Graph graph;
    NodeId root;

    /// How one of its comparisons comes out.
    bool holds_for(NodeId test, const Sample& sample) const;
};

/// Nothing, if the filter has too many paths or looks in a table.
std::optional<Diagram> diagram_of(const Verified& filter);

}  // namespace weir::jit
