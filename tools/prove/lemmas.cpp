#include <fmt/core.h>

#include "tools/prove/claims.hpp"
#include "tools/prove/contracts.hpp"
#include "tools/prove/laws.hpp"

namespace weir::prove {
namespace {

Claim order(char operation) {
    return {fmt::format("law of order for {}", operation), [=] {
                const auto a = any_equation<Plain>(operation, "a"), b = any_equation<Plain>(operation, "b");
                show(law_of_order(operation, a, b), Theory::polynomials);
            }};
}

/// The verifier drops a path on an empty set.
void emptiness() { show(emptiness_excludes(any_sample<Plain>("x")), Theory::integers); }

void tightening() {
    const auto x = any_sample<Plain>("x");
    const auto tight = tightened(x.set);
    show_member(tight, x.value);
    show(tightening_keeps(x.set, tight, x.value));
}

void meeting() {
    const auto x = any_sample<Tight>("x");
    const auto other = any_set<Tight>("other");
    assume(other.contains(awaited(x.value)));
    show(meet(x.set, other).contains(x.value));
}

void choosing() {
    const auto x = any_sample<Plain>("x");
    const auto other = any_set<Plain>("other");
    const Truth condition = Plain(input("condition", 64)) != 0;
    show_member(condition ? either(condition, x.set, other) : either(condition, other, x.set), x.value);
}

void truncation(unsigned count) {
    const auto x = any_sample<Tight>("x");
    subject(x.value & low_bits<Tight>(count));
    show(truncation_keeps(x, count, arithmetic::truncate(x.set, count)));
}

Claim operation(const char* name, AluOp op, TightSet (*function)(const TightSet&, const TightSet&)) {
    return {name, [=] {
                const auto x = any_sample<Tight>("x"), y = any_sample<Tight>("y");
                const Tight result = awaited(weir::alu(op, x.value, y.value));
                show(function(x.set, y.set).contains(result));
            }};
}

/// Leads the solver from a shift of `x` by `y` to the corners of their ranges: along the number, then along the count.
void show_signed_corners(AluOp op, const Sample<Tight>& x, const Tight& y, const Range<Tight>& count) {
    const auto at = [&](const Tight& word, const Tight& n) {
        return (op == AluOp::lsh ? word << n : arithmetic::signed_shift(word, n)) ^ sign_bit<Tight>();
    };
    const auto fits = [&](const Tight& word, const Tight& n) {
        return op == AluOp::lsh ? arithmetic::signed_shift(word << n, n) == word : Truth(true);
    };
    const Range<Tight> ends = x.set.biased.flipped();
    const Tight result = weir::alu(op, x.value, y) ^ sign_bit<Tight>();
    const Truth both_fit = fits(ends.low, y) && fits(ends.high, y);
    show_alone(implies(x.is_member() && both_fit, at(ends.low, y) <= result && result <= at(ends.high, y)));
    for (const Tight& end : {ends.low, ends.high}) {
        const Truth rises = op == AluOp::lsh ? end < sign_bit<Tight>() : end >= sign_bit<Tight>();
        for (const auto& [from, to] : {Range<Tight>{count.low, y}, Range<Tight>{y, count.high}}) {
            const Tight before = at(end, from), after = at(end, to);
            show_alone(implies(from <= to && fits(end, to),
                               fits(end, from) && implies(rises, before <= after) && implies(!rises, before >= after)));
        }
    }
}

Claim shift(const char* name, AluOp op, TightSet (*function)(const TightSet&, const Range<Tight>&)) {
    return {name,
            [=] {
                const auto x = any_sample<Tight>("x");
                const auto any_count = [](const char* field) { return Tight(zext(input(field, 6), 58)); };
                const Tight y = any_count("y");
                const Range<Tight> count{any_count("y.low"), any_count("y.high")};
                assume(is_count(y, count));
                if (op != AluOp::rsh) show_signed_corners(op, x, y, count);
                const Tight result = awaited(weir::alu(op, x.value, y));
                show(function(x.set, count).contains(result));
            },
            64, op != AluOp::rsh};
}

/// Two numbers that share a set's known bits are at least its lowest unknown bit apart.
void show_stride(const Sample<Tight>& x, const Tight& other) {
    const auto [ones, unknown] = x.set.bits;
    const Tight stride = most(unknown & -unknown, Tight(1));
    const Truth alike = (x.value & ~unknown) == ones && (other & ~unknown) == ones;
    show_alone(implies(alike && other < x.value, stride <= x.value - other));
    show_alone(implies(alike && other > x.value, stride <= other - x.value));
}

void assumption(Comparison::Relation relation, bool outcome) {
    using enum Comparison::Relation;
    const auto x = any_sample<Tight>("x"), y = any_sample<Tight>("y");
    assume(turns_out(relation, outcome, x.value, y.value));
    if (relation == equal && !outcome) {
        show_stride(x, y.set.range.low);
        show_stride(y, x.set.range.low);
    }
    if (relation == greater) {
        const Truth by_bias = (x.value ^ sign_bit<Tight>()) > (y.value ^ sign_bit<Tight>());
        show(outcome ? by_bias : !by_bias);
    }
    const bool is_swapped = !outcome && (relation == above || relation == greater);
    awaited((is_swapped ? y : x).value);
    awaited((is_swapped ? x : y).value);
    show(assumption_keeps(relation, outcome, x, y, comparison::assume<Tight>(relation, outcome, {x.set, y.set})));
}

}  // namespace

Claims lemmas() {
    Claims claims{
        order('*'),
        order('/'),
        order('%'),
        {"is_empty", emptiness},
        {"tightened", tightening},
        {"either", choosing},
        {"meet", meeting},
        operation("add", AluOp::add, arithmetic::add),
        operation("subtract", AluOp::sub, arithmetic::subtract),
        operation("multiply", AluOp::mul, arithmetic::multiply),
        operation("divide", AluOp::div, arithmetic::divide),
        operation("remainder", AluOp::mod, arithmetic::remainder),
        operation("bit_and", AluOp::bit_and, arithmetic::bit_and),
        operation("bit_or", AluOp::bit_or, arithmetic::bit_or),
        operation("bit_xor", AluOp::bit_xor, arithmetic::bit_xor),
        shift("shift_left", AluOp::lsh, arithmetic::shift_left),
        shift("shift_right", AluOp::rsh, arithmetic::shift_right),
        shift("shift_right_signed", AluOp::arsh, arithmetic::shift_right_signed),
    };
    for (const unsigned count : truncations)
        claims.push_back({fmt::format("truncate to {}", count), [=] { truncation(count); }});
    using enum Comparison::Relation;
    for (const auto& row : {std::pair{equal, "equal"}, {above, "above"}, {greater, "greater"}, {overlaps, "overlaps"}})
        for (const bool outcome : {true, false})
            claims.push_back({fmt::format("assume {}{}", outcome ? "" : "not ", row.second),
                              [=] { assumption(row.first, outcome); }});
    return claims;
}

}  // namespace weir::prove
