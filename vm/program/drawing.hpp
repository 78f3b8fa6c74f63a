#pragma once

#include "vm/program/flow_graph.hpp"
#include "vm/program/program.hpp"

namespace weir {

/// `disassemble(code)`, with each source line as a comment above its instructions.
std::string annotated_assembly(const Program& program, const Code& code);

/// The flow graph in Graphviz's language, with a box for each block. A branch's edge is solid where it is taken.
std::string graphviz(const Program& program, const Code& code, const FlowGraph& graph);

}  // namespace weir
