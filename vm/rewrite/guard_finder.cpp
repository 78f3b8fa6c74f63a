#include "vm/rewrite/guard_finder.hpp"

#include <algorithm>
#include <utility>

#include "vm/rewrite/kernel_view.hpp"

namespace weir {
namespace {

constexpr unsigned max_finding_passes = 64;
constexpr uint64_t max_budgets = 4;  ///< For all of them together.
/// With the default budget, half of the million instructions that Linux will look at.
constexpr uint64_t budget_per_kernel_step = 8;

bool may_move_pointer(const Alu& in) { return in.width == Width::w64 && (in.op == AluOp::add || in.op == AluOp::sub); }

}  // namespace

GuardFinder::GuardFinder(const Subject& subject, const Regions& regions, Fuel& fuel)
    : subject_(subject), regions_(regions), fuel_(fuel), ignored_{.at = std::vector<Fact>(subject.code.size())} {}

std::optional<Guards> GuardFinder::settled() const {
    if (at_start_ != guards_) return std::nullopt;
    Guards all = guards_;
    all.fuel = fuel_.limits();
    for (const auto& [pc, guards] : all.at)
        if (!passed_[pc]) all.impassable.insert(pc);
    return all;
}

void GuardFinder::restart() {
    fuel_.restart();
    at_start_ = guards_;
    passed_.assign(subject_.code.size(), false);
}

bool GuardFinder::assume(Pc pc, State& state, bool taken, const std::function<bool()>& narrow) {
    const bool is_possible = kernel_view::assume(std::get<Branch>(subject_.code[pc]), state, narrow);
    fuel_.spend(0, std::exchange(may_jump_, taken && is_possible) && is_possible);
    return is_possible;
}

bool GuardFinder::run(Pc pc, State& state, const std::function<void()>& step) {
    pc_ = pc;
    state_ = &state;
    fuel_.spend(1, 0);
    const Instruction& instruction = subject_.code[pc];
    const auto run_it = [&] {
        kernel_view::run(instruction, state, step);
        passed_[pc] = true;
    };
    if (const auto* in = std::get_if<Alu>(&instruction); in && may_move_pointer(*in)) return run_move(*in, run_it);
    if (const auto reference = reference_at(subject_.code, pc); reference && !admit(*reference)) return false;
    if (const Helper* helper = helper_called(instruction); helper && !admit_arguments(*helper)) return false;
    run_it();
    return !guards_.tested_calls.contains(pc) || survives(r0, Condition::eq, 0);
}

Guard GuardFinder::known(Reg reg) const {
    const auto here = guards_.at.find(pc_);
    return here != guards_.at.end() && here->second.contains(reg) ? here->second.at(reg) : Guard{};
}

/// Whether the premise has been the same on every visit. When it first is not, the guards here are withdrawn.
bool GuardFinder::is_steady(Reg reg, std::optional<Premise> premise) {
    std::optional<Premise>& first = premises_.try_emplace({pc_, reg}, premise).first->second;
    if (first && first != premise) {
        first.reset();
        if (guards_.at.erase(pc_) != 0) at_start_.reset();
    }
    return first.has_value();
}

/// Narrows the state to the runs that do not take this branch to a stop. False if there are none.
bool GuardFinder::survives(Reg reg, Condition condition, int64_t limit) {
    const Branch test{condition, Width::w64, reg, static_cast<int32_t>(limit), 0};
    fuel_.spend(steps_for_guard / 2, !value(reg).is_number() || !value(reg).number.is_constant());
    return kernel_view::assume(test, *state_, [&] { return step().assume(test, false); });
}

bool GuardFinder::admit_null(Reg reg) {
    if (value(reg).maybe_null && value(reg).type == Type::record && value(reg).identity != 0) {
        guards_.tested_calls.try_emplace(value(reg).identity - identity_from(0), pc_);
        return survives(reg, Condition::eq, 0);
    }
    if (value(reg).maybe_null || value(reg).is_zero()) guard(reg).not_null = true;
    return !known(reg).not_null || survives(reg, Condition::eq, 0);
}

bool GuardFinder::admit_number(Reg reg, bool is_needed, Guard::Interval interval, Pc blamed) {
    if (!is_needed && !known(reg).within) return true;
    const Guard::Interval old = known(reg).within.value_or(Guard::Interval{INT32_MIN, INT32_MAX});
    interval = {std::clamp<int64_t>(interval.low, old.low, INT32_MAX),
                std::clamp<int64_t>(interval.high, INT32_MIN, old.high)};
    guard(reg).within = interval;
    guard(reg).blamed = blamed;
    return survives(reg, Condition::slt, interval.low) && survives(reg, Condition::sgt, interval.high);
}

void GuardFinder::refuse_mixture() {
    step().reject("it needs a guard, and handles different things on different paths",
                  "give each its own instruction, or bound the offset");
}

Guards find_guards(const Program& program, const Code& code, const FlowGraph& graph, uint64_t analysis_budget,
                   Facts& facts, Survey& survey) {
    const Constraints constraints{.analysis_budget = analysis_budget, .observer = &survey};
    const Subject subject{program, code, graph, constraints};
    const Regions regions(subject);
    Fuel fuel(graph, analysis_budget / budget_per_kernel_step);
    std::optional<GuardFinder> finder(std::in_place, subject, regions, fuel);
    Search search{.keep_apart = std::vector<bool>(graph.blocks.size()), .overseer = &*finder};
    uint64_t spent = 0;
    for (unsigned pass = 0; pass < max_finding_passes && spent < max_budgets * analysis_budget; ++pass) {
        try {
            facts = prove(subject, search);
            if (std::optional<Guards> guards = finder->settled()) return *std::move(guards);
        } catch (const Fuel::Unaffordable& at) {
            if (!fuel.cut(search.running, at))
                throw Refusal{program.origin(graph.blocks[at.head].first),
                              "a verifier cannot afford to follow the loop that starts here", "use bpf_loop"};
            search.overseer = &finder.emplace(subject, regions, fuel);  // Fewer rounds may need fewer guards.
        }
        spent += std::exchange(search.spent, 0);
    }
    throw Refusal{{}, "it needs more guards and fuel than could be worked out", "bound some of its loops and offsets"};
}

}  // namespace weir
