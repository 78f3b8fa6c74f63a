#include "tools/prove/proof.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "tools/prove/integers.hpp"

namespace weir::prove {
namespace {

constexpr unsigned query_milliseconds = 120'000;

struct Path {
    /// How each test of a `Truth` goes. Those past the end go `true`, and are added.
    std::vector<bool> turns;
    size_t turns_taken = 0;
    std::vector<z3::expr> inputs;
    z3::expr known = solver_context().bool_val(true);
    z3::expr required = solver_context().bool_val(true);
    Notes notes;
    bool has_shown = false;
    unsigned queries = 0;
};

z3::context* current_context = nullptr;
Path* current_path = nullptr;

z3::solver solver_for(const z3::expr& formula, Theory theory) {
    z3::solver solver = theory == Theory::polynomials
                            ? z3::tactic(solver_context(), "qfnra-nlsat").mk_solver()
                            : z3::solver(solver_context(), theory == Theory::bits ? "QF_BV" : "QF_LIA");
    solver.set("timeout", query_milliseconds);
    solver.add(theory == Theory::bits ? formula : as_integers(formula));
    ++current_path->queries;
    return solver;
}

std::string inputs_in(const z3::model& model) {
    std::string text;
    for (const z3::expr& word : current_path->inputs)
        text += fmt::format("{}{}={:#x}", text.empty() ? "" : " ", word.to_string(),
                            model.eval(word, true).get_numeral_uint64());
    return text;
}

/// Throws the `Outcome` unless `step` follows from what is known.
void establish(const z3::expr& step, Theory theory) {
    const z3::expr failure = current_path->known && !step;
    // The integers lose detail, so only bits can refute.
    if (theory != Theory::bits && solver_for(failure, theory).check() == z3::unsat) return;
    z3::solver solver = solver_for(failure, Theory::bits);
    const z3::check_result result = solver.check();
    if (result == z3::sat) throw Outcome{Outcome::Kind::refuted, inputs_in(solver.get_model())};
    if (result == z3::unknown) throw Outcome{Outcome::Kind::undecided};
}

/// Returns false if there is no further path.
bool advance(std::vector<bool>& turns) {
    while (!turns.empty() && !turns.back()) turns.pop_back();
    if (!turns.empty()) turns.back() = false;
    return !turns.empty();
}

}  // namespace

z3::context& solver_context() { return *current_context; }

Truth::operator bool() const {
    if (const z3::expr plain = formula.simplify(); plain.is_true() || plain.is_false()) return plain.is_true();
    Path& path = *current_path;
    if (path.turns_taken == path.turns.size()) path.turns.push_back(true);
    const bool turn = path.turns[path.turns_taken++];
    assume(turn ? *this : !*this);
    return turn;
}

z3::expr input(const std::string& name, unsigned width) {
    return current_path->inputs.emplace_back(solver_context().bv_const(name.c_str(), width));
}

z3::expr unknown(unsigned width) {
    z3::context& context = solver_context();
    return {context, Z3_mk_fresh_const(context, "word", context.bv_sort(width))};
}

void assume(const Truth& premise) { current_path->known = current_path->known && premise.formula; }

void show(const Truth& step, Theory theory) {
    establish(step.formula, theory);
    current_path->has_shown = true;
    assume(step);
}

void show_alone(const Truth& step) {
    const z3::expr known = std::exchange(current_path->known, solver_context().bool_val(true));
    show(step);
    assume(Truth(known));
}

void require(const Truth& condition) { current_path->required = current_path->required && condition.formula; }

Notes& notes() { return current_path->notes; }

Outcome attempt(const std::function<void()>& claim) {
    // The solver's search depends on the terms that it has seen, so each claim starts afresh.
    z3::context context;
    current_context = &context;
    Outcome outcome;
    Path path;
    current_path = &path;
    try {
        do {
            path = {.turns = path.turns, .queries = path.queries};
            claim();
            if (!path.required.simplify().is_true()) establish(path.required, Theory::bits);
            if (outcome.kind == Outcome::Kind::vacuous && path.has_shown &&
                solver_for(path.known, Theory::bits).check() == z3::sat)
                outcome.kind = Outcome::Kind::proved;
        } while (advance(path.turns));
    } catch (const Outcome& failure) {
        outcome = failure;
    }
    outcome.queries = path.queries;
    current_path = nullptr;
    current_context = nullptr;
    return outcome;
}

}  // namespace weir::prove
