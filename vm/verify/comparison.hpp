// What the outcome of a branch tells about its operands.
#pragma once

#include "vm/isa/semantics.hpp"
#include "vm/verify/arithmetic.hpp"

namespace weir::comparison {

/// If either is empty, the outcome cannot happen.
template <class Word>
struct Operands {
    BasicNumber<Word> left;
    BasicNumber<Word> right;
};

/// The least number from `low` upwards that has those bits, if there is one.
template <class Word>
constexpr Word first_with(const Bits<Word>& bits, const Word& low) {
    const Word tail = smeared((low ^ bits.ones) & ~bits.unknown);  // From the highest wrong bit down.
    const Word mended = (low & ~tail) | (bits.ones & tail);
    const Word carried = (((low | ~bits.unknown | tail) + Word(1)) & bits.unknown) | bits.ones;
    return choose(mended >= low, mended, carried);
}

/// Exact, where `is_empty` misses a range that falls between the numbers that the bits allow. Arithmetic promises
/// nothing for such a set, and a join would pass its nonsense on to paths that do run, so no state may hold one.
template <class Word>
constexpr auto has_member(const BasicNumber<Word>& n) {
    return n.contains(first_with(n.bits, n.range.low)) || n.contains(first_with(n.bits, n.biased.flipped().low));
}

/// `range` without `other`, if that is a single number at one of its ends.
template <class Word>
constexpr Range<Word> without(const Range<Word>& range, const Range<Word>& other, const Word& stride) {
    const auto single = other.low == other.high;
    const Range<Word> trimmed{choose(range.low == other.low, range.low + stride, range.low),
                              choose(range.high == other.low, range.high - stride, range.high)};
    return either(single, either(range.low == other.low && range.high == other.low, no_range<Word>(), trimmed), range);
}

template <class Word>
constexpr BasicNumber<Word> differing(const BasicNumber<Word>& n, const BasicNumber<Word>& other) {
    // The next member lies a whole stride in, where the low bits are known.
    const Word stride = most(n.bits.unknown & (Word(0) - n.bits.unknown), Word(1));
    return tightened<Word>({n.bits, without(n.range, other.range, choose(n.contains(other.range.low), stride, Word(1))),
                            without(n.biased, other.biased, Word(1))});
}

template <class Word>
constexpr BasicNumber<Word> overlapping(const BasicNumber<Word>& n, const BasicNumber<Word>& other) {
    const Word shared = n.bits.possible() & other.bits.possible();
    const Word certain = choose((shared & (shared - Word(1))) == Word(0), shared, Word(0));
    return tightened<Word>({{n.bits.ones | certain, n.bits.unknown & ~certain},
                            either(shared == Word(0), no_range<Word>(), n.range),
                            n.biased});
}

template <class Word>
constexpr BasicNumber<Word> disjoint(const BasicNumber<Word>& n, const BasicNumber<Word>& other) {
    return meet(n, {{Word(0), ~other.bits.ones}, {}, {}});
}

/// Given that `upper` is above `lower`, or equal to it unless `strictly`, in the order of the member `order`.
template <class Word>
constexpr Operands<Word> ordered(BasicNumber<Word> upper, BasicNumber<Word> lower,
                                 Range<Word> BasicNumber<Word>::* order, bool strictly) {
    const Word gap(strictly ? 1 : 0);
    const Range<Word> up = upper.*order;
    const Range<Word> down = lower.*order;
    const auto possible = strictly ? up.high > down.low : up.high >= down.low;
    upper.*order = either(possible, Range<Word>{most(up.low, down.low + gap), up.high}, no_range<Word>());
    lower.*order = Range<Word>{down.low, least(down.high, up.high - gap)};
    return {tightened(upper), tightened(lower)};
}

template <class Word>
constexpr Operands<Word> swapped(const Operands<Word>& operands) {
    return {operands.right, operands.left};
}

template <class Word>
constexpr Operands<Word> assume(Comparison::Relation relation, bool holds, const Operands<Word>& given) {
    using enum Comparison::Relation;
    const auto& [a, b] = given;
    if (relation == equal && holds) return {meet(a, b), meet(a, b)};
    if (relation == equal) return {differing(a, b), differing(b, a)};
    if (relation == overlaps && holds) return {overlapping(a, b), overlapping(b, a)};
    if (relation == overlaps) return {disjoint(a, b), disjoint(b, a)};
    const auto order = relation == above ? &BasicNumber<Word>::range : &BasicNumber<Word>::biased;
    return holds ? ordered(a, b, order, true) : swapped(ordered(b, a, order, false));
}

/// `whole`, given that its low `size` bits, once extended, are in `part`.
template <class Word>
constexpr BasicNumber<Word> with_low_bits(const BasicNumber<Word>& whole, const BasicNumber<Word>& part,
                                          unsigned size) {
    const auto upper = arithmetic::bit_and(whole, BasicNumber<Word>::exactly(~low_bits<Word>(size)));
    const auto rebuilt = meet(whole, arithmetic::add(upper, arithmetic::truncate(part, size)));
    // A small negative number is its own low bits, sign-extended, although its upper bits are not known.
    const Word half = Word(1) << Word(size - 1);
    const auto small = whole.biased.low >= sign_bit<Word>() - half && whole.biased.high < sign_bit<Word>() + half;
    return either(part.is_empty(), part, either(small, meet(rebuilt, arithmetic::extend_sign(part, size)), rebuilt));
}

/// The operands of a `size`-bit branch, given whether it was taken. `size` is the word's width or half of it.
template <class Word>
constexpr Operands<Word> assume(Condition condition, unsigned size, bool taken, const Operands<Word>& given) {
    const Comparison form = comparison_of(condition);
    const auto extend =
        form.relation == Comparison::Relation::greater ? arithmetic::extend_sign<Word> : arithmetic::truncate<Word>;
    const Operands<Word> compared{extend(given.left, size), extend(given.right, size)};
    const bool holds = taken != form.negated;
    Operands<Word> learnt = form.swapped ? swapped(assume(form.relation, holds, swapped(compared)))
                                         : assume(form.relation, holds, compared);
    if (size == width_of<Word>) return learnt;
    return {with_low_bits(given.left, learnt.left, size), with_low_bits(given.right, learnt.right, size)};
}

/// `assume`, but quicker on numbers that are their own low halves, which compare alike in either width.
template <class Word>
constexpr Operands<Word> refine(Condition condition, Width width, bool taken, const Operands<Word>& given) {
    const Word limit = low_bits<Word>(comparison_of(condition).relation == Comparison::Relation::greater ? 31 : 32);
    const unsigned size = (given.left.range.high | given.right.range.high) <= limit ? 64 : bits_in(width);
    return assume(condition, size, taken, given);
}

}  // namespace weir::comparison
