// Runs a claim on every path through the code that it calls, and has Z3 check each step.
#pragma once

#include <z3++.h>

#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace weir::prove {

/// That of the claim which is being attempted. No term outlives it.
z3::context& solver_context();

/// A condition on terms. Testing it, as `if` does, splits the path in two.
struct Truth {
    Truth(bool value) : formula(solver_context().bool_val(value)) {}
    explicit Truth(z3::expr condition) : formula(std::move(condition)) {}
    explicit operator bool() const;

    friend Truth operator!(const Truth& a) { return Truth(!a.formula); }
    friend Truth operator&&(const Truth& a, const Truth& b) { return Truth(a.formula && b.formula); }
    friend Truth operator&&(bool a, const Truth& b) { return Truth(a) && b; }
    friend Truth operator||(const Truth& a, const Truth& b) { return Truth(a.formula || b.formula); }
    friend Truth implies(const Truth& a, const Truth& b) { return Truth(z3::implies(a.formula, b.formula)); }

    z3::expr formula;
};

/// How the solver is to read words. Sums and bounds are far easier as integers, and products and quotients
/// are within reach only as polynomials in those.
enum class Theory { bits, integers, polynomials };

/// A word that a counterexample gives a value to.
z3::expr input(const std::string& name, unsigned width);
/// A word of which nothing is known yet.
z3::expr unknown(unsigned width);

void assume(const Truth& premise);
/// Proves `step` from the premises and the steps before it.
void show(const Truth& step, Theory theory = Theory::bits);
/// Proves `step` from nothing, which spares the solver the rest.
void show_alone(const Truth& step);
/// What C++ needs for an operation to be defined. It is proven when the path ends.
void require(const Truth& condition);

/// What a path has met so far, for applying laws and lemmas to.
struct Notes {
    struct Application {
        char operation;
        z3::expr left, right, result;
    };
    std::vector<Application> applications;
    /// The values that the claim is about.
    std::vector<z3::expr> subjects;
    /// For each set, the low end of its range, which stands for it, and the member that is being followed.
    std::vector<std::pair<z3::expr, z3::expr>> members;
    /// For each of the next calls of `tightened`, a value that is first shown, part by part, to be in its argument.
    std::deque<z3::expr> awaited;
};
Notes& notes();

struct Outcome {
    enum class Kind { proved, refuted, vacuous, undecided };
    Kind kind = Kind::vacuous;
    std::string counterexample;
    unsigned queries = 0;
};

/// `vacuous` unless some path shows something from premises that can all hold.
Outcome attempt(const std::function<void()>& claim);

}  // namespace weir::prove
