#pragma once

#include <limits>

#include "vm/program/flow_graph.hpp"
#include "vm/program/program.hpp"
#include "vm/verify/facts.hpp"

namespace weir {

/// What a program is held to, beyond being safe.
struct Constraints {
    uint64_t max_instructions = std::numeric_limits<uint64_t>::max();  ///< For one packet, at worst.
    uint64_t analysis_budget = 4'000'000;                              ///< Instructions visited, loop rounds included.
    Labels packet_labels = 0;                                          ///< Put on all that is read from the packet.
};

class Verified;
using Judgement = std::variant<Verified, Refusal>;

Judgement verify(Program program, const Constraints& constraints = {});

/// A program that is proven safe, and what the proof found. It cannot be changed.
class Verified {
public:
    const Program& program() const { return program_; }
    const Code& code() const { return code_; }  ///< `program().slots`, decoded.
    const FlowGraph& graph() const { return graph_; }
    const Facts& facts() const { return facts_; }

private:
    friend Judgement verify(Program, const Constraints&);
    Verified(Program program, Code code, FlowGraph graph, Facts facts)
        : program_(std::move(program)), code_(std::move(code)), graph_(std::move(graph)), facts_(std::move(facts)) {}

    Program program_;
    Code code_;
    FlowGraph graph_;
    Facts facts_;
};

}  // namespace weir
