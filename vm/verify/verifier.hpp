#pragma once

#include <limits>

#include "vm/program/flow_graph.hpp"
#include "vm/program/program.hpp"
#include "vm/verify/facts.hpp"

namespace weir {

class Observer;
struct Certificate;

/// What a program is held to, beyond being safe.
struct Constraints {
    uint64_t max_instructions = std::numeric_limits<uint64_t>::max();  ///< For one packet, at worst.
    uint64_t analysis_budget = 4'000'000;                              ///< Instructions visited, loop rounds included.
    Actions verdicts = any_action;                                     ///< What its verdicts may do to a packet.
    bool prices_helpers = false;                                       ///< Costs include each helper's `price`.
    Observer* observer = nullptr;
};

class Verified;
using Judgement = std::variant<Verified, Refusal>;

Judgement verify(Program program, const Constraints& constraints = {});
/// The same judgement without the search, in one pass that the certificate guides. It need not be trusted.
Judgement check(Program program, const Certificate& certificate, const Constraints& constraints = {});

/// A program that is proven safe, and what the proof found. It cannot be changed.
class Verified {
public:
    const Program& program() const { return program_; }
    const Code& code() const { return code_; }  ///< `program().slots`, decoded.
    const FlowGraph& graph() const { return graph_; }
    const Facts& facts() const { return facts_; }

private:
    friend struct Judge;
    Verified(Program program, Code code, FlowGraph graph, Facts facts)
        : program_(std::move(program)), code_(std::move(code)), graph_(std::move(graph)), facts_(std::move(facts)) {}

    Program program_;
    Code code_;
    FlowGraph graph_;
    Facts facts_;
};

/// Throws the `Refusal`, if there is one.
Verified verified_from(Judgement judgement);

}  // namespace weir
