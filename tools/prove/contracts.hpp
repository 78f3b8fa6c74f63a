// What each function promises. A lemma proves the promise on the function's body, and the proofs of its callers then
// see only the promise: the specialisations below stand in for the body, for the words of the later levels.
#pragma once

#include <array>
#include <string>

#include "tools/prove/term.hpp"
#include "vm/verify/comparison.hpp"

namespace weir::prove {

/// A set, and a value that is followed through the code with it.
template <class Word>
struct Sample {
    Truth is_member() const { return set.contains(value); }

    BasicNumber<Word> set;
    Word value;
};

/// Any six words at all: no proof depends on a set being tight, or even consistent.
template <class Word>
BasicNumber<Word> any_set(const std::string& name) {
    const auto part = [&](const char* field) { return Word(input(name + field, width_of<Word>)); };
    return {
        {part(".ones"), part(".unknown")}, {part(".low"), part(".high")}, {part(".biased_low"), part(".biased_high")}};
}

/// Any set that has a member, and any of its members.
template <class Word>
Sample<Word> any_sample(const std::string& name) {
    const Word value(input(name, width_of<Word>));
    const Sample<Word> sample{any_set<Word>(name), value};
    assume(sample.is_member());
    notes().members.emplace_back(sample.set.range.low.term, value.term);
    return sample;
}

/// Has the contracts of `tightened` and `truncate` applied to `value`, wherever they are called from now on.
template <class Word>
Word subject(const Word& value) {
    notes().subjects.push_back(value.term);
    return value;
}

/// Says that the next call of `tightened` which is not yet spoken for is given a set that holds `value`.
inline Tight awaited(const Tight& value) {
    notes().awaited.push_back(value.term);
    return value;
}

/// Shows that `value` is in `set`, in three steps that are far easier than their sum.
template <class Word>
void show_member(const BasicNumber<Word>& set, const Word& value) {
    const Word flipped = value ^ sign_bit<Word>();
    show((value & ~set.bits.unknown) == set.bits.ones);
    show(set.range.low <= value && value <= set.range.high, Theory::integers);
    show(set.biased.low <= flipped && flipped <= set.biased.high, Theory::integers);
}

/// vm/isa's choice of a word for an instruction's width.
template <unsigned bits, Given given>
Term<bits, given> alu(AluOp op, Width width, const Term<bits, given>& dst, const Term<bits, given>& src) {
    if (width == Width::w64) return weir::alu(op, dst, src);
    return Term<bits, given>(zext(weir::alu(op, low_half(dst), low_half(src)).term, bits / 2));
}

template <unsigned bits, Given given>
Truth holds(Condition condition, Width width, const Term<bits, given>& left, const Term<bits, given>& right) {
    if (width == Width::w64) return weir::holds(condition, left, right);
    return weir::holds(condition, low_half(left), low_half(right));
}

template <class Word>
Truth emptiness_excludes(const Sample<Word>& sample) {
    return implies(sample.is_member(), !sample.set.is_empty());
}

template <class Word>
Truth tightening_keeps(const BasicNumber<Word>& loose, const BasicNumber<Word>& tight, const Word& value) {
    return implies(loose.contains(value), tight.contains(value) && tight.range.high <= loose.bits.possible());
}

/// The counts for which `truncation_keeps` is proven.
inline constexpr std::array truncations{5U, 6U, 8U, 16U, 32U};

template <class Word>
Truth truncation_keeps(const Sample<Word>& whole, unsigned count, const BasicNumber<Word>& cut) {
    const Word mask = low_bits<Word>(count);
    return implies(whole.is_member(), cut.contains(whole.value & mask) && cut.range.high <= mask);
}

template <class Word>
Truth is_count(const Word& value, const Range<Word>& count) {
    return count.low <= value && value <= count.high && count.high < width_of<Word>;
}

template <class Word>
Truth turns_out(Comparison::Relation relation, bool outcome, const Word& left, const Word& right) {
    constexpr Condition conditions[] = {Condition::eq, Condition::gt, Condition::sgt, Condition::set};
    const Truth truth = weir::holds(conditions[static_cast<size_t>(relation)], left, right);
    return outcome ? truth : !truth;
}

template <class Word>
Truth assumption_keeps(Comparison::Relation relation, bool outcome, const Sample<Word>& left, const Sample<Word>& right,
                       const comparison::Operands<Word>& learnt) {
    return implies(left.is_member() && right.is_member() && turns_out(relation, outcome, left.value, right.value),
                   learnt.left.contains(left.value) && learnt.right.contains(right.value));
}

using TightSet = BasicNumber<Tight>;
using ModularSet = BasicNumber<Modular>;

}  // namespace weir::prove

namespace weir {

template <>
prove::TightSet tightened(prove::TightSet n);
template <>
prove::ModularSet meet(const prove::ModularSet& a, const prove::ModularSet& b);
template <>
prove::ModularSet either(const prove::Truth& condition, const prove::ModularSet& yes, const prove::ModularSet& no);
template <>
comparison::Operands<prove::Modular> comparison::assume(Comparison::Relation relation, bool holds,
                                                        const Operands<prove::Modular>& given);

}  // namespace weir

namespace weir::arithmetic {

// clang-format off
template <> prove::ModularSet add(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet subtract(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet multiply(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet divide(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet remainder(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet bit_and(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet bit_or(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet bit_xor(const prove::ModularSet& a, const prove::ModularSet& b);
template <> prove::ModularSet shift_left(const prove::ModularSet& a, const Range<prove::Modular>& count);
template <> prove::ModularSet shift_right(const prove::ModularSet& a, const Range<prove::Modular>& count);
template <> prove::ModularSet shift_right_signed(const prove::ModularSet& a, const Range<prove::Modular>& count);
template <> prove::ModularSet truncate(const prove::ModularSet& n, unsigned count);
// clang-format on

}  // namespace weir::arithmetic
