#include "vm/verify/verifier.hpp"

#include <fmt/core.h>

#include "vm/verify/analysis.hpp"

namespace weir {

Judgement verify(Program program, const Constraints& constraints) try {
    if (program.slots.size() > max_program_size)
        return Refusal{
            {},
            fmt::format("the program is {} slots long, and the limit is {}", program.slots.size(), max_program_size)};
    Code code = well_formed(program, decode(program.slots));
    FlowGraph graph = well_formed(program, flow_graph(code));
    Facts facts = analyse(program, code, graph, constraints);
    return Verified(std::move(program), std::move(code), std::move(graph), std::move(facts));
} catch (const Refusal& refusal) {
    return refusal;
}

}  // namespace weir
