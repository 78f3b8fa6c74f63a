#include "user/filter/logic/decisions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "user/filter/limits.hpp"
#include "vm/base/error.hpp"

namespace weir::filter {
namespace {

// These keep the work linear in the expression's size. Reaching one loses a short cut or a warning, and nothing else.
constexpr size_t max_answers_kept = 24;
constexpr size_t max_steps_skipped = 64;
constexpr int64_t search_budget = 400'000;

}  // namespace

void refuse_as_too_large() {
    throw Error("filter", fmt::format("the expression needs more than the limit of {} instructions", max_instructions),
                "shorten it, or filter in several passes");
}

Decisions::Decisions(const Logic& logic, FormulaId formula)
    : logic_(logic), first_(expand(formula, selected, rejected)) {
    take_short_cuts();
    drop_idle_steps();
}

/// A long chain is deep only on its left, so that side is a loop.
Decisions::StepId Decisions::expand(FormulaId id, StepId yes, StepId no) {
    for (;; id = logic_[id].left) {
        switch (logic_[id].kind) {
        case Formula::Kind::never: return no;
        case Formula::Kind::always: return yes;
        case Formula::Kind::abandon: return rejected;
        case Formula::Kind::negation: std::swap(yes, no); break;
        case Formula::Kind::both: yes = expand(logic_[id].right, yes, no); break;
        case Formula::Kind::either: no = expand(logic_[id].right, yes, no); break;
        default:
            if (steps_.size() > max_instructions) refuse_as_too_large();
            steps_.push_back({id, yes, no});
            return steps_.size() - 1;
        }
    }
}

/// Each step knows the answers that all the ways into it agree on, and sends each of its own ways past what they
/// decide.
void Decisions::take_short_cuts() {
    std::vector<std::optional<std::vector<Answer>>> known_at(steps_.size());
    first_ = skip_known(first_, {});
    known_at[first_].emplace();
    for (StepId id = first_; id > selected; --id) {
        if (!known_at[id]) continue;
        std::vector<Answer> known = *std::exchange(known_at[id], std::nullopt);
        if (known.size() == max_answers_kept) known.pop_back();
        Step& step = steps_[id];
        for (StepId* next : {&step.yes, &step.no}) {
            known.push_back({step.test, next == &step.yes});
            *next = skip_known(*next, known);
            if (auto& there = known_at[*next])
                std::erase_if(*there, [&](const Answer& answer) { return std::ranges::count(known, answer) == 0; });
            else
                there = known;
            known.pop_back();
        }
    }
}

void Decisions::drop_idle_steps() {
    const auto past_idle = [&](StepId id) {
        return id > selected && steps_[id].yes == steps_[id].no ? steps_[id].no : id;
    };
    for (Step& step : steps_) step = {step.test, past_idle(step.yes), past_idle(step.no)};
    first_ = past_idle(first_);
}

Decisions::StepId Decisions::skip_known(StepId from, std::span<const Answer> known) const {
    for (size_t skipped = 0; from > selected && skipped < max_steps_skipped; ++skipped) {
        const std::optional<bool> holds = answer_to(steps_[from].test, known);
        if (!holds) break;
        from = *holds ? steps_[from].yes : steps_[from].no;
    }
    return from;
}

/// From the same test, or from the range that comparisons with constants leave for the same term.
std::optional<bool> Decisions::answer_to(FormulaId id, std::span<const Answer> known) const {
    if (const auto same = std::ranges::find(known, id, &Answer::test); same != known.end()) return same->holds;
    const Formula& test = logic_[id];
    const bool is_signed = test.condition == Condition::sgt;
    const auto bound_in = [&](const Formula& other) -> std::optional<int64_t> {
        if (other.kind != Formula::Kind::comparison || other.a != test.a) return std::nullopt;
        const std::optional<uint32_t> bound = logic_.constant_in(other.b);
        if (!bound || (other.condition == Condition::sgt) != is_signed) return std::nullopt;
        return is_signed ? int64_t{static_cast<int32_t>(*bound)} : *bound;
    };
    const std::optional<int64_t> wanted = bound_in(test);
    if (!wanted) return std::nullopt;

    int64_t low = is_signed ? INT32_MIN : 0, high = logic_[test.a].largest;
    for (const auto& [other, holds] : known) {
        const std::optional<int64_t> bound = bound_in(logic_[other]);
        const bool is_equality = logic_[other].condition == Condition::eq;
        if (bound && holds) low = std::max(low, *bound + !is_equality);
        if (bound && holds == is_equality) high = std::min(high, *bound);
    }
    if (test.condition != Condition::eq)
        return low > *wanted || high <= *wanted ? std::optional(low > *wanted) : std::nullopt;
    if (*wanted < low || *wanted > high) return false;
    return low == high ? std::optional(true) : std::nullopt;
}

bool Decisions::may_select(std::vector<Answer> given) const {
    Search state{hopeful_steps(given), std::move(given), search_budget};
    return search(first_, state);
}

/// Those from which some way leads to `selected`, if nothing is known but `given`. A search of the others could take
/// time that is exponential, only to fail.
std::vector<bool> Decisions::hopeful_steps(std::span<const Answer> given) const {
    std::vector<bool> hopeful(steps_.size());
    hopeful[selected] = true;
    for (StepId id = selected + 1; id < steps_.size(); ++id) {
        const std::optional<bool> holds = answer_to(steps_[id].test, given);
        hopeful[id] = (holds != false && hopeful[steps_[id].yes]) || (holds != true && hopeful[steps_[id].no]);
    }
    return hopeful;
}

bool Decisions::search(StepId from, Search& state) const {
    auto& [hopeful, path, budget] = state;
    while (from > selected && hopeful[from] && (budget -= std::ssize(path) + 1) > 0) {
        const Step& step = steps_[from];
        if (const std::optional<bool> holds = answer_to(step.test, path)) {
            from = *holds ? step.yes : step.no;
            continue;
        }
        for (const bool holds : {true, false}) {
            path.push_back({step.test, holds});
            if (search(holds ? step.yes : step.no, state)) return true;
            path.pop_back();
        }
        return false;
    }
    return hopeful[from];
}

}  // namespace weir::filter
