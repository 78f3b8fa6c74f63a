// Mistakes of the kinds that verifiers have shipped. If the method passed one of these, its proofs would be worthless.

#include "tools/prove/claims.hpp"
#include "tools/prove/contracts.hpp"

namespace weir::prove {
namespace {

template <class Word>
Claim wrong_operation(const char* name, AluOp op, Width width,
                      BasicNumber<Word> (*wrong)(const BasicNumber<Word>&, const BasicNumber<Word>&)) {
    return {name,
            [=] {
                const auto x = any_sample<Word>("x"), y = any_sample<Word>("y");
                const Word result = subject(alu(op, width, x.value, y.value));
                show(wrong(x.set, y.set).contains(result));
            },
            width_of<Word>};
}

void wrapping_sum() {
    const auto x = any_sample<Plain>("x"), y = any_sample<Plain>("y");
    show(x.value + y.value <= x.set.range.high + y.set.range.high, Theory::integers);
}

void whole_words_refined_by_half() {
    const auto x = any_sample<Plain>("x"), y = any_sample<Plain>("y");
    assume(holds(Condition::lt, Width::w32, x.value, y.value));
    show(comparison::assume<Plain>(Condition::lt, 64, true, {x.set, y.set}).left.contains(x.value));
}

void live_branch_thought_dead() {
    const auto x = any_sample<Plain>("x"), y = any_sample<Plain>("y");
    assume(x.set.is_constant() && y.set.is_constant());
    assume(holds(Condition::ge, Width::w64, x.value, y.value));
    show(!comparison::ordered(x.set, y.set, &BasicNumber<Plain>::range, true).left.is_empty());
}

void join_of_first_bits() {
    const auto x = any_sample<Plain>("x"), y = any_sample<Plain>("y");
    auto both = join(x.set, y.set);
    both.bits = {x.set.bits.ones, x.set.bits.unknown | y.set.bits.unknown};
    show(both.contains(y.value));
}

void tie_across_a_cut() {
    const auto x = any_sample<Plain>("x"), y = any_sample<Plain>("y");
    if (const auto lineage = arithmetic::lineage(AluOp::add, Width::w64, x.set, y.set))
        show(alu(AluOp::add, Width::w32, x.value, y.value) == (lineage->from_src ? y : x).value + lineage->step);
}

}  // namespace

Claims faults() {
    return {
        {"sum that ignores wrapping", wrapping_sum},
        {"32-bit branch on whole words", whole_words_refined_by_half},
        {"jge done as jgt", live_branch_thought_dead},
        {"join that keeps one side's bits", join_of_first_bits},
        {"tie across a 32-bit sum", tie_across_a_cut},
        wrong_operation<Tight>("or done as xor", AluOp::bit_or, Width::w64, arithmetic::bit_xor),
        wrong_operation<Modular>("32-bit sum that is not cut", AluOp::add, Width::w32, arithmetic::add),
        wrong_operation<Modular>("sdiv done as div", AluOp::sdiv, Width::w64, arithmetic::divide),
        wrong_operation<Plain>("32-bit arsh of zeroed words", AluOp::arsh, Width::w32,
                               [](const auto& a, const auto& b) { return arithmetic::apply(AluOp::rsh, 32, a, b); }),
        wrong_operation<Plain>("movsx16 done as movsx32", AluOp::movsx16, Width::w64,
                               [](const auto&, const auto& b) { return arithmetic::extend_sign(b, 32); }),
        wrong_operation<Plain>("shift that C++ leaves undefined", AluOp::rsh, Width::w64,
                               [](const auto& a, const auto& b) {
                                   return between(Plain(0), most(a.range.high, a.range.high >> b.range.low));
                               }),
        wrong_operation<Tight>("remainder that forgets 0", AluOp::mod, Width::w64,
                               [](const auto&, const auto& b) { return between(Tight(0), b.range.high - 1); }),
        wrong_operation<Small>("product that ignores wrapping", AluOp::mul, Width::w64,
                               [](const auto& a, const auto& b) {
                                   return between(a.range.low * b.range.low, a.range.high * b.range.high);
                               }),
    };
}

}  // namespace weir::prove
