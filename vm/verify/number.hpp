// A set of integers, described by the bits that are known and by an unsigned and a signed range.
//
// Everything here and in arithmetic.hpp and comparison.hpp is generic over the word, so tools/prove runs this very code
// on a solver's terms. To the solver `choose` is one term, whereas each `if` on a word doubles the paths to prove.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>

namespace weir {

template <class Word>
constexpr unsigned width_of = std::numeric_limits<Word>::digits;

template <class Word>
constexpr Word choose(bool condition, const Word& yes, const Word& no) {
    return condition ? yes : no;
}

template <class Word>
constexpr Word least(const Word& a, const Word& b) {
    return choose(a < b, a, b);
}

template <class Word>
constexpr Word most(const Word& a, const Word& b) {
    return choose(a < b, b, a);
}

template <class Word>
constexpr Word sign_bit() {
    return Word(1) << Word(width_of<Word> - 1);
}

template <class Word>
constexpr Word low_bits(unsigned count) {
    return ~Word(0) >> Word(width_of<Word> - count);
}

/// Sets every bit below the highest one that is set.
template <class Word>
constexpr Word smeared(Word word) {
    for (unsigned shift = 1; shift < width_of<Word>; shift *= 2) word = word | word >> Word(shift);
    return word;
}

template <class Word>
struct Bits {
    Word ones = Word(0);      ///< Known to be set.
    Word unknown = ~Word(0);  ///< Shares no bit with `ones`.

    constexpr Word possible() const { return ones | unknown; }
    bool operator==(const Bits&) const = default;
};

/// Inclusive, and empty if `low` is above `high`.
template <class Word>
struct Range {
    Word low = Word(0);
    Word high = ~Word(0);

    constexpr Word span() const { return high - low; }
    constexpr Range flipped() const { return {low ^ sign_bit<Word>(), high ^ sign_bit<Word>()}; }
    bool operator==(const Range&) const = default;
};

/// By default, any number at all.
template <class Word>
struct BasicNumber {
    Bits<Word> bits;
    Range<Word> range;
    /// The signed range, with the sign bit flipped so that it too is in unsigned order, and shares the code.
    Range<Word> biased;

    static constexpr BasicNumber exactly(const Word& value) {
        const Range<Word> only{value, value};
        return {{value, Word(0)}, only, only.flipped()};
    }

    constexpr auto is_empty() const { return range.low > range.high || biased.low > biased.high; }
    constexpr auto is_constant() const { return range.low == range.high; }
    constexpr auto contains(const Word& value) const {
        const Word flipped = value ^ sign_bit<Word>();
        return (value & ~bits.unknown) == bits.ones && range.low <= value && value <= range.high &&
               biased.low <= flipped && flipped <= biased.high;
    }
    bool operator==(const BasicNumber&) const = default;
};

template <class Truth, class Word>
constexpr Range<Word> either(const Truth& condition, const Range<Word>& yes, const Range<Word>& no) {
    return {choose(condition, yes.low, no.low), choose(condition, yes.high, no.high)};
}

template <class Truth, class Word>
constexpr Bits<Word> either(const Truth& condition, const Bits<Word>& yes, const Bits<Word>& no) {
    return {choose(condition, yes.ones, no.ones), choose(condition, yes.unknown, no.unknown)};
}

template <class Truth, class Word>
constexpr BasicNumber<Word> either(const Truth& condition, const BasicNumber<Word>& yes, const BasicNumber<Word>& no) {
    return {either(condition, yes.bits, no.bits), either(condition, yes.range, no.range),
            either(condition, yes.biased, no.biased)};
}

template <class Word>
constexpr Range<Word> no_range() {
    return {Word(1), Word(0)};
}

template <class Word>
constexpr Range<Word> meet(const Range<Word>& a, const Range<Word>& b) {
    return {most(a.low, b.low), least(a.high, b.high)};
}

template <class Word>
constexpr Range<Word> join(const Range<Word>& a, const Range<Word>& b) {
    return {least(a.low, b.low), most(a.high, b.high)};
}

/// `range` without what `other`, which is in the other order, rules out.
template <class Word>
constexpr Range<Word> narrowed(const Range<Word>& range, const Range<Word>& other) {
    // In this order, `other` is one piece, or else it wraps round and leaves a gap in the middle.
    const Range<Word> arc = other.flipped();
    const Range<Word> round_gap{choose(range.low > arc.high, most(range.low, arc.low), range.low),
                                choose(range.high < arc.low, least(range.high, arc.high), range.high)};
    return either(arc.low <= arc.high, meet(range, arc), round_gap);
}

/// Lets each of the three descriptions sharpen the others.
template <class Word>
constexpr BasicNumber<Word> tightened(BasicNumber<Word> n) {
    const Word flipped_ones = (n.bits.ones ^ sign_bit<Word>()) & ~n.bits.unknown;
    n.range = meet(n.range, {n.bits.ones, n.bits.possible()});
    n.biased = meet(n.biased, {flipped_ones, flipped_ones | n.bits.unknown});
    n.range = narrowed(n.range, n.biased);
    n.biased = narrowed(n.biased, n.range);

    const Word varying = smeared(n.range.low ^ n.range.high);
    const Word common = n.range.low & ~varying;
    const auto agrees = ((common ^ n.bits.ones) & ~varying & ~n.bits.unknown) == Word(0);
    return {{n.bits.ones | common, n.bits.unknown & varying}, either(agrees, n.range, no_range<Word>()), n.biased};
}

template <class Word>
constexpr BasicNumber<Word> between(const Word& low, const Word& high) {
    return tightened<Word>({{}, {low, high}, {}});
}

/// Holds all that is in both. It may be empty.
template <class Word>
constexpr BasicNumber<Word> meet(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const auto agree = ((a.bits.ones ^ b.bits.ones) & ~a.bits.unknown & ~b.bits.unknown) == Word(0);
    return tightened<Word>({{a.bits.ones | b.bits.ones, a.bits.unknown & b.bits.unknown},
                            either(agree, meet(a.range, b.range), no_range<Word>()),
                            meet(a.biased, b.biased)});
}

/// Holds all that is in either.
template <class Word>
constexpr BasicNumber<Word> join(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const Word unknown = a.bits.unknown | b.bits.unknown | (a.bits.ones ^ b.bits.ones);
    return {{a.bits.ones & ~unknown, unknown}, join(a.range, b.range), join(a.biased, b.biased)};
}

/// Holds all of `grown`, with each signed bound that has passed that of `old` pushed out to a round number.
template <class Word>
constexpr BasicNumber<Word> widened(const BasicNumber<Word>& old, const BasicNumber<Word>& grown) {
    const auto biased = [](int64_t n) { return Word(static_cast<uint64_t>(n)) ^ sign_bit<Word>(); };
    Range<Word> round;
    for (const int64_t n : {INT32_MIN, 0}) round.low = choose(biased(n) <= grown.biased.low, biased(n), round.low);
    for (const int64_t n : std::initializer_list<int64_t>{UINT32_MAX, INT32_MAX, 0x1ffff, 0xffff, 0x7ff, 0xff})
        round.high = choose(biased(n) >= grown.biased.high, biased(n), round.high);
    const Range<Word> reach{choose(grown.biased.low < old.biased.low, round.low, grown.biased.low),
                            choose(grown.biased.high > old.biased.high, round.high, grown.biased.high)};
    // The bits below the lowest unknown one stay known, and with them the alignment.
    const Word unknown = grown.bits.unknown | -grown.bits.unknown;
    return meet(tightened<Word>({{}, {}, reach}), {{grown.bits.ones & ~unknown, unknown}, {}, {}});
}

}  // namespace weir
