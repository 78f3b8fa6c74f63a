// A contract holds of every value, but a solver is quick only without quantifiers. So each is applied to the values
// that are being followed. A poor choice of those can make a proof fail, but never make a wrong one pass.

#include "tools/prove/contracts.hpp"

#include <algorithm>

namespace weir::prove {
namespace {

template <class Word>
BasicNumber<Word> unknown_set() {
    const auto part = [] { return Word(unknown(64)); };
    return {{part(), part()}, {part(), part()}, {part(), part()}};
}

/// A range that nobody follows is usually that of a constant.
Modular followed_in(const Range<Modular>& range) {
    for (const auto& [low, member] : notes().members)
        if (eq(low, range.low.term)) return Modular(member);
    return range.low;
}

Sample<Modular> followed(const ModularSet& set) { return {set, followed_in(set.range)}; }

/// A set of which nothing is known yet, and in which `value` is followed.
ModularSet following(const Modular& value) {
    ModularSet set = unknown_set<Modular>();
    notes().members.emplace_back(set.range.low.term, value.term);
    return set;
}

ModularSet holding(const Modular& value, const Truth& premise) {
    ModularSet set = following(value);
    assume(implies(premise, set.contains(value)));
    return set;
}

ModularSet result_of(AluOp op, const ModularSet& a, const ModularSet& b) {
    const Sample<Modular> dst = followed(a), src = followed(b);
    return holding(weir::alu(op, dst.value, src.value), dst.is_member() && src.is_member());
}

ModularSet result_of(AluOp op, const ModularSet& a, const Range<Modular>& count) {
    const Sample<Modular> dst = followed(a);
    const Modular src = followed_in(count);
    require(is_count(src, count));
    return holding(weir::alu(op, dst.value, src), dst.is_member() && is_count(src, count));
}

}  // namespace
}  // namespace weir::prove

namespace weir {

using prove::Modular, prove::ModularSet;

template <>
prove::TightSet tightened(prove::TightSet n) {
    prove::TightSet tight = prove::unknown_set<prove::Tight>();
    if (auto& awaited = prove::notes().awaited; !awaited.empty()) {
        const prove::Tight value(awaited.front());
        awaited.pop_front();
        prove::show_member(n, value);
        prove::assume(prove::tightening_keeps(n, tight, value));
    }
    for (const z3::expr& value : prove::notes().subjects)
        prove::assume(prove::tightening_keeps(n, tight, prove::Tight(value)));
    return tight;
}

template <>
ModularSet meet(const ModularSet& a, const ModularSet& b) {
    const auto ours = prove::followed(a), theirs = prove::followed(b);
    return prove::holding(
        ours.value, ours.is_member() && (b.contains(ours.value) || (theirs.is_member() && theirs.value == ours.value)));
}

template <>
ModularSet either(const prove::Truth& condition, const ModularSet& yes, const ModularSet& no) {
    const Modular value = prove::followed_in(no.range);
    return prove::holding(value, (condition && yes.contains(value)) || (!condition && no.contains(value)));
}

template <>
comparison::Operands<Modular> comparison::assume(Comparison::Relation relation, bool holds,
                                                 const Operands<Modular>& given) {
    const auto left = prove::followed(given.left), right = prove::followed(given.right);
    Operands<Modular> learnt{prove::following(left.value), prove::following(right.value)};
    prove::assume(prove::emptiness_excludes<Modular>({learnt.left, left.value}));
    prove::assume(prove::emptiness_excludes<Modular>({learnt.right, right.value}));
    prove::assume(prove::assumption_keeps(relation, holds, left, right, learnt));
    return learnt;
}

template <>
ModularSet arithmetic::truncate(const ModularSet& n, unsigned count) {
    if (count == 64) return n;
    prove::require(std::ranges::count(prove::truncations, count) != 0);
    const auto whole = prove::followed(n);
    ModularSet cut = prove::following(whole.value & low_bits<Modular>(count));
    prove::assume(prove::truncation_keeps(whole, count, cut));
    for (const z3::expr& value : prove::notes().subjects)
        prove::assume(prove::truncation_keeps<Modular>({n, Modular(value)}, count, cut));
    return cut;
}

}  // namespace weir

namespace weir::arithmetic {

using prove::result_of;

// clang-format off
template <> ModularSet add(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::add, a, b); }
template <> ModularSet subtract(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::sub, a, b); }
template <> ModularSet multiply(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::mul, a, b); }
template <> ModularSet divide(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::div, a, b); }
template <> ModularSet remainder(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::mod, a, b); }
template <> ModularSet bit_and(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::bit_and, a, b); }
template <> ModularSet bit_or(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::bit_or, a, b); }
template <> ModularSet bit_xor(const ModularSet& a, const ModularSet& b) { return result_of(AluOp::bit_xor, a, b); }
// clang-format on

template <>
ModularSet shift_left(const ModularSet& a, const Range<Modular>& count) {
    return result_of(AluOp::lsh, a, count);
}

template <>
ModularSet shift_right(const ModularSet& a, const Range<Modular>& count) {
    return result_of(AluOp::rsh, a, count);
}

template <>
ModularSet shift_right_signed(const ModularSet& a, const Range<Modular>& count) {
    return result_of(AluOp::arsh, a, count);
}

}  // namespace weir::arithmetic
