#include "vm/verify/flows.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "vm/verify/control.hpp"
#include "vm/verify/taint.hpp"

namespace weir {
namespace {

/// Instructions visited. Labels only grow, so none is visited often, but calls are followed into their functions.
constexpr uint64_t flow_budget = 4'000'000;

class FlowTracer {
public:
    FlowTracer(const Surveyed& program, const FlowRules& rules, Stores& stores)
        : program_(program.verified.program()),
          code_(program.verified.code()),
          graph_(program.verified.graph()),
          survey_(program.survey),
          dependence_(graph_, code_, program.verified.facts()),
          step_(program, rules, stores) {}

    Labels run() {
        run_function(0, {}, 0);
        return handled_;
    }

private:
    /// One call of one function.
    struct Visit {
        std::map<BlockId, Taint> entering;
        std::map<BlockId, Labels> control;  ///< Of the branches that decide whether it runs.
        std::map<BlockId, Labels> decided_by;
        std::set<BlockId> waiting;
        std::optional<Taint> returned;
    };

    /// Returns the caller's labels afterwards, with the result in r0, unless the function never returns.
    std::optional<Taint> run_function(size_t function, Taint taint, Labels control) {
        if (std::ranges::count(taint.frames, function, &Taint::Frame::function) != 0) return std::nullopt;
        taint.frames.push_back({function});
        if (taint.frames.size() > 1)
            for (const Reg reg : {r1, r2, r3, r4, r5}) taint[reg] = taint.frames.rbegin()[1].registers[reg];

        Visit visit;
        send(visit, graph_.functions[function].entry, taint);
        while (!visit.waiting.empty()) {
            const BlockId id = visit.waiting.extract(visit.waiting.begin()).value();
            run_block(visit, id, control | visit.control[id]);
        }
        if (!visit.returned) return std::nullopt;
        Taint& after = *visit.returned;
        const Labels result = after[r0];
        after.frames.pop_back();
        if (!after.frames.empty()) after[r0] = result | control;
        return std::move(after);
    }

    void run_block(Visit& visit, BlockId id, Labels control) {
        const Block& block = graph_.blocks[id];
        std::optional<Taint> taint = visit.entering.at(id);
        spend(block.first, block.last - block.first + 8 * taint->frames.size());
        Labels labels = 0;
        for (Pc pc = block.first; pc <= block.last; ++pc) {
            if (!survey_.is_reached(pc)) return;
            handled_ |= labels = step_.run(pc, *taint, control);
        }

        const Instruction& last = code_[block.last];
        if (const auto* call = std::get_if<CallLocal>(&last))
            taint = run_function(graph_.function_at(call->target), *std::move(taint), control);
        if (calls_back(last)) run_callbacks(block.last, *taint, control);
        if (std::holds_alternative<Branch>(last)) govern(visit, id, labels);
        if (std::holds_alternative<Exit>(last)) {
            if (taint->frames.size() == 1 && labels != 0) check_verdict(block.last, labels);
            if (visit.returned) taint->join(*visit.returned);
            visit.returned = taint;
        }
        for (const BlockId to : dependence_.successors(id))
            if (taint && to != no_block) send(visit, to, *taint);
    }

    /// The count, the flags and each round's result all decide whether a round runs.
    void run_callbacks(Pc pc, Taint& taint, Labels control) {
        control |= taint[r1] | taint[r2] | taint[r4];
        const Labels data = taint[r3];
        for (bool grew = true; std::exchange(grew, false);) {
            for (const Value& callback : survey_.values(pc, r2)) {
                taint[r1] = control;
                taint[r2] = data;
                std::optional<Taint> after = run_function(callback.subject, taint, control);
                if (!after) continue;
                const Labels decides = control | (*after)[r0];
                grew |= taint.join(*after) || decides != control;
                control = decides;
            }
        }
        taint[r0] = control;
        taint.clock |= control;
    }

    void govern(Visit& visit, BlockId branch, Labels labels) {
        Labels& known = visit.decided_by[branch];
        if (!(labels & ~known)) return;
        known |= labels;
        const std::vector<BlockId> governed = dependence_.governed_by(branch);
        spend(graph_.blocks[branch].last, governed.size());
        for (const BlockId id : governed) {
            Labels& control = visit.control[id];
            if (labels & ~control && visit.entering.contains(id)) visit.waiting.insert(id);
            control |= labels;
        }
    }

    static void send(Visit& visit, BlockId to, const Taint& taint) {
        const auto [known, is_new] = visit.entering.try_emplace(to, taint);
        if (is_new || known->second.join(taint)) visit.waiting.insert(to);
    }

    /// Runs that differ only in labelled data end at labelled exits, or at none. So those may all give one verdict.
    void check_verdict(Pc pc, Labels labels) {
        std::optional<uint32_t> verdict = survey_.constant(pc, r0);
        if (!verdict || verdict != labelled_verdict_.value_or(*verdict)) step_.refuse(pc, labels, "the verdict");
        labelled_verdict_ = verdict;
    }

    void spend(Pc pc, uint64_t steps) {
        spent_ += steps;
        if (spent_ > flow_budget)
            throw Refusal{program_.origin(pc), "it is too large to follow where its secrets go", "make fewer calls"};
    }

    const Program& program_;
    const Code& code_;
    const FlowGraph& graph_;
    const Survey& survey_;
    ControlDependence dependence_;
    TaintStep step_;
    Labels handled_ = 0;
    std::optional<uint32_t> labelled_verdict_;
    uint64_t spent_ = 0;
};

/// Most programs read nothing that has a label. If no instruction makes one out of none, no path need be followed.
bool meets_labels(const Surveyed& program, const FlowRules& rules, Stores stores) try {
    TaintStep step(program, rules, stores);
    Taint clean{.frames = {Taint::Frame{}}};
    for (Pc pc = 0; pc < program.verified.code().size(); ++pc)
        if (program.survey.is_reached(pc) && step.run(pc, clean, 0) != 0) return true;
    return false;
} catch (const Refusal&) {
    return true;
}

}  // namespace

bool is_packet_read(const Instruction& instruction) {
    const auto* call = std::get_if<CallHelper>(&instruction);
    return call &&
           (call->number == Operand(BPF_FUNC_skb_load_bytes) || call->number == Operand(BPF_FUNC_xdp_load_bytes));
}

bool is_marked_read(const Code& code, Pc pc) {
    const Alu* mark = pc > 0 && is_packet_read(code[pc]) ? std::get_if<Alu>(&code[pc - 1]) : nullptr;
    return mark && mark->op == AluOp::mov && mark->dst == r5 && mark->src == Operand(secret_read_mark);
}

Labels trace_flows(const Surveyed& program, const FlowRules& rules, Stores& stores) {
    return meets_labels(program, rules, stores) ? FlowTracer(program, rules, stores).run() : 0;
}

}  // namespace weir
