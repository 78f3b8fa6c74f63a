#include "user/cli/verify_judge.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "user/run/choose.hpp"

namespace weir::cli {
namespace {

/// A least policy takes many proofs. Unless it is asked for, a program gets so many steps for them all, and a file
/// so many slots.
constexpr uint64_t quick_steps = 300'000;
constexpr size_t quick_slots = 2'000;

/// Under a policy, a program stands or falls with the targets of its tail calls.
VerifyReport judge_program(const ProgramFile& file, const Object::Entry& entry, const VerifyPlan& plan) {
    VerifyReport report{&entry.program};
    Conditions timed = plan.conditions;
    timed.options.prover = [&](Program program, const Constraints& constraints) {
        const auto start = std::chrono::steady_clock::now();
        Judgement judgement = plan.conditions.options.prover(std::move(program), constraints);
        report.microseconds +=
            std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
        return judgement;
    };
    const ChosenPrograms entries = timed.policy ? with_targets(file, entry) : ChosenPrograms{&entry};
    auto outcome = clear(file, entries, timed);
    if (auto* denial = std::get_if<Denial>(&outcome)) {
        report.refusal = std::move(denial->refusal);
        report.at_fault = &entries[denial->program]->program;
        return report;
    }
    auto& clearance = std::get<Clearance>(outcome);
    const Verified& verified = clearance.programs.front();
    report.facts = verified.facts();
    report.max_instructions = clearance.max_instructions;
    if (plan.kernel) report.lacking = lacking_in(*plan.kernel, verified.program(), verified.code());
    if (clearance.oversight.ledger) report.oversight = std::move(clearance.oversight);
    return report;
}

/// Without a policy, any accepted program of the same hook may yet be put in a program array.
void allow_for_tail_calls(std::vector<VerifyReport>& reports) {
    for (VerifyReport& report : reports) {
        std::vector<const Facts*> targets;
        for (const VerifyReport& other : reports)
            if (other.program->hook == report.program->hook) targets.push_back(&other.facts);
        report.max_instructions = cost_with_tail_calls(report.facts, targets);
    }
}

void seek_least_policy(VerifyReport& report, const ChosenPrograms& entries, Conditions conditions,
                       const Prover& prover) {
    conditions.options.prover = prover;
    auto outcome = least_policy(entries, conditions);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        report.why_no_policy = "no policy admits it: " + denial->refusal.cause;
    else
        report.least_policy = std::get<Policy>(std::move(outcome));
}

/// Passes a proof on to its own observer, and gives up on it once the steps are spent.
struct StepLimit final : Observer {
    struct Spent {};

    void restart() override {
        if (inner) inner->restart();
    }
    void before(Pc pc, const State& state) override {
        if (steps_left-- == 0) throw Spent();
        if (inner) inner->before(pc, state);
    }
    void touch(Pc pc, const State& state, Touch touch) override {
        if (inner) inner->touch(pc, state, touch);
    }

    Observer* inner = nullptr;
    uint64_t steps_left = quick_steps;
};

/// Returns whether it came to an answer.
bool seek_quickly(VerifyReport& report, const ChosenPrograms& entries, const Conditions& conditions,
                  size_t& slots_left) try {
    for (const Object::Entry* entry : entries) slots_left -= std::min(slots_left, entry->program.slots.size());
    if (slots_left == 0) return false;
    StepLimit limit;
    seek_least_policy(report, entries, conditions, [&](Program program, Constraints constraints) {
        limit.inner = std::exchange(constraints.observer, &limit);
        return verify(std::move(program), constraints);
    });
    return true;
} catch (const StepLimit::Spent&) {
    return false;
}

/// For the programs where packets would enter.
void seek_least_policies(const ProgramFile& file, std::vector<VerifyReport>& reports, const VerifyPlan& plan) {
    const ChosenPrograms targets = tail_call_targets(file);
    const bool has_roots = targets.size() < file.object.programs.size();
    size_t slots_left = quick_slots;
    for (VerifyReport& report : reports) {
        if (report.refusal || report.program->hook == &memory_hook) continue;
        const Object::Entry& entry = file.program_named(report.program->name);
        if (!plan.program && has_roots && std::ranges::count(targets, &entry) > 0) continue;
        const ChosenPrograms entries = with_targets(file, entry);
        if (plan.least_policy == VerifyPlan::Effort::whatever_it_takes)
            seek_least_policy(report, entries, plan.conditions, verify);
        else if (!seek_quickly(report, entries, plan.conditions, slots_left))
            report.why_no_policy = "its least policy takes longer to work out; --least-policy does that";
    }
}

}  // namespace

std::vector<VerifyReport> judge_file(const ProgramFile& file, const VerifyPlan& plan) {
    const std::optional<Policy>& policy = plan.conditions.policy;
    if (policy) check_map_names(*policy, file);
    const Object::Entry* chosen = plan.program ? &file.program_named(*plan.program) : nullptr;
    std::vector<VerifyReport> reports;
    if (chosen) reports.push_back(judge_program(file, *chosen, plan));
    // The others matter to a chosen program only as the targets of its tail calls.
    if (!chosen || (!policy && reports.front().facts.tail_calls))
        for (const Object::Entry& entry : file.object.programs)
            if (&entry != chosen) reports.push_back(judge_program(file, entry, plan));
    if (!policy) allow_for_tail_calls(reports);
    if (chosen) reports.erase(reports.begin() + 1, reports.end());
    if (plan.least_policy != VerifyPlan::Effort::none) seek_least_policies(file, reports, plan);
    return reports;
}

}  // namespace weir::cli
