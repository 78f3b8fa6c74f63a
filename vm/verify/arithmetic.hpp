// Arithmetic on sets of numbers. Each result holds every value that the operation can give on members of its operands.
#pragma once

#include <bit>
#include <cstdlib>
#include <optional>

#include "vm/isa/semantics.hpp"
#include "vm/verify/number.hpp"

namespace weir::arithmetic {

/// The numbers from `low` upwards by up to `span + more`, or any number if that wraps round.
template <class Word>
constexpr Range<Word> stretch(const Word& low, const Word& span, const Word& more) {
    const Word total = span + more;
    return either(total >= span && low + total >= low, Range<Word>{low, low + total}, Range<Word>{});
}

/// `fewest` and `most` are the results with the fewest and the most carries. Where they differ, a carry is in doubt.
template <class Word>
constexpr Bits<Word> carried(const Bits<Word>& a, const Bits<Word>& b, const Word& fewest, const Word& most) {
    const Word unknown = a.unknown | b.unknown | (fewest ^ most);
    return {fewest & ~unknown, unknown};
}

template <class Word>
constexpr BasicNumber<Word> add(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    return tightened<Word>({carried(a.bits, b.bits, a.bits.ones + b.bits.ones, a.bits.possible() + b.bits.possible()),
                            stretch(a.range.low + b.range.low, a.range.span(), b.range.span()),
                            stretch(a.biased.low + b.biased.low + sign_bit<Word>(), a.biased.span(), b.biased.span())});
}

template <class Word>
constexpr BasicNumber<Word> subtract(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    return tightened<Word>(
        {carried(a.bits, b.bits, a.bits.possible() - b.bits.ones, a.bits.ones - b.bits.possible()),
         stretch(a.range.low - b.range.high, a.range.span(), b.range.span()),
         stretch(a.biased.low - b.biased.high + sign_bit<Word>(), a.biased.span(), b.biased.span())});
}

template <class Word>
constexpr BasicNumber<Word> multiply(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const auto lowest_bit = [](const Word& word) { return word & (Word(0) - word); };
    const Word trailing_zeros = lowest_bit(a.bits.possible()) * lowest_bit(b.bits.possible()) - Word(1);
    const auto fits = (a.range.high | b.range.high) <= low_bits<Word>(width_of<Word> / 2);
    const Range<Word> product{a.range.low * b.range.low, a.range.high * b.range.high};
    return tightened<Word>({{Word(0), ~trailing_zeros}, either(fits, product, Range<Word>{}), {}});
}

template <class Word>
constexpr BasicNumber<Word> divide(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const Word low = choose(b.range.low == Word(0), Word(0), a.range.low / most(b.range.high, Word(1)));
    return between(low, a.range.high / most(b.range.low, Word(1)));
}

template <class Word>
constexpr BasicNumber<Word> remainder(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    return between(Word(0), choose(b.range.low == Word(0), a.range.high, least(a.range.high, b.range.high - Word(1))));
}

/// A signed division or remainder, given the unsigned one.
template <class Word, class Operation>
constexpr BasicNumber<Word> unless_negative(const BasicNumber<Word>& a, const BasicNumber<Word>& b,
                                            Operation operation) {
    return (a.range.high | b.range.high) < sign_bit<Word>() ? operation(a, b) : BasicNumber<Word>{};
}

template <class Word>
constexpr BasicNumber<Word> bit_and(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const Word ones = a.bits.ones & b.bits.ones;
    return tightened<Word>(
        {{ones, a.bits.possible() & b.bits.possible() & ~ones}, {Word(0), least(a.range.high, b.range.high)}, {}});
}

template <class Word>
constexpr BasicNumber<Word> bit_or(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const Word ones = a.bits.ones | b.bits.ones;
    return tightened<Word>(
        {{ones, (a.bits.unknown | b.bits.unknown) & ~ones}, {most(a.range.low, b.range.low), ~Word(0)}, {}});
}

template <class Word>
constexpr BasicNumber<Word> bit_xor(const BasicNumber<Word>& a, const BasicNumber<Word>& b) {
    const Word unknown = a.bits.unknown | b.bits.unknown;
    return tightened<Word>({{(a.bits.ones ^ b.bits.ones) & ~unknown, unknown}, {}, {}});
}

template <class Word>
constexpr Word signed_shift(const Word& word, const Word& count) {
    return choose(word < sign_bit<Word>(), word >> count, ~(~word >> count));
}

/// A shift moves a number steadily one way as the count grows, so the extremes are at the corners.
template <class Word, class Shift>
constexpr Range<Word> shifted_signed_range(const Range<Word>& biased, const Range<Word>& count, Shift shift) {
    const Range<Word> ends = biased.flipped();
    const auto by = [&](const Word& n) { return Range<Word>{shift(ends.low, n), shift(ends.high, n)}.flipped(); };
    return join(by(count.low), by(count.high));
}

template <class Word, class Shift>
constexpr Bits<Word> shifted_bits(const Bits<Word>& bits, const Range<Word>& count, Shift shift) {
    const Bits<Word> moved{shift(bits.ones, count.low), shift(bits.unknown, count.low)};
    return either(count.low == count.high, moved, Bits<Word>{});
}

/// Here and in the other shifts, `count` is below the word's width.
template <class Word>
constexpr BasicNumber<Word> shift_left(const BasicNumber<Word>& a, const Range<Word>& count) {
    const auto shift = [](const Word& word, const Word& n) { return word << n; };
    const auto keeps_sign = [&](const Word& word) { return signed_shift(word << count.high, count.high) == word; };
    const Range<Word> ends = a.biased.flipped();
    return tightened<Word>({shifted_bits(a.bits, count, shift),
                            either(a.range.high << count.high >> count.high == a.range.high,
                                   Range<Word>{a.range.low << count.low, a.range.high << count.high}, Range<Word>{}),
                            either(keeps_sign(ends.low) && keeps_sign(ends.high),
                                   shifted_signed_range(a.biased, count, shift), Range<Word>{})});
}

template <class Word>
constexpr BasicNumber<Word> shift_right(const BasicNumber<Word>& a, const Range<Word>& count) {
    const auto shift = [](const Word& word, const Word& n) { return word >> n; };
    return tightened<Word>(
        {shifted_bits(a.bits, count, shift), {a.range.low >> count.high, a.range.high >> count.low}, {}});
}

template <class Word>
constexpr BasicNumber<Word> shift_right_signed(const BasicNumber<Word>& a, const Range<Word>& count) {
    return tightened<Word>({shifted_bits(a.bits, count, signed_shift<Word>),
                            {},
                            shifted_signed_range(a.biased, count, signed_shift<Word>)});
}

/// The low `count` bits, zero-extended.
template <class Word>
constexpr BasicNumber<Word> truncate(const BasicNumber<Word>& n, unsigned count) {
    if (count == width_of<Word>) return n;
    const Word mask = low_bits<Word>(count);
    if (n.range.high <= mask) return n;  // The usual case, and much the quickest.
    // A range survives if its ends agree in the bits that are cut off.
    const auto cut = [&](const Range<Word>& range) {
        return either((range.low ^ range.high) <= mask, Range<Word>{range.low & mask, range.high & mask},
                      Range<Word>{});
    };
    return tightened<Word>({{n.bits.ones & mask, n.bits.unknown & mask}, meet(cut(n.range), cut(n.biased)), {}});
}

/// The low `count` bits, sign-extended.
template <class Word>
constexpr BasicNumber<Word> extend_sign(const BasicNumber<Word>& n, unsigned count) {
    if (count == width_of<Word>) return n;
    const auto half = BasicNumber<Word>::exactly(Word(1) << Word(count - 1));
    return subtract(truncate(add(n, half), count), half);
}

/// An instruction's operation on `size`-bit operands, where `size` is the word's width or half of it. The half-width
/// forms extend their operands, work on whole words, and cut the result.
template <class Word>
constexpr BasicNumber<Word> apply(AluOp op, unsigned size, const BasicNumber<Word>& dst, const BasicNumber<Word>& src) {
    constexpr unsigned eighth = width_of<Word> / 8;
    const auto zeroed = [&](const BasicNumber<Word>& n) { return truncate(n, size); };
    const auto signs = [&](const BasicNumber<Word>& n) { return extend_sign(n, size); };
    const auto count = [&] { return truncate(src, std::countr_zero(size)).range; };
    const auto whole = [&]() -> BasicNumber<Word> {
        switch (op) {
        case AluOp::add: return add(dst, src);
        case AluOp::sub: return subtract(dst, src);
        case AluOp::mul: return multiply(zeroed(dst), zeroed(src));
        case AluOp::div: return divide(zeroed(dst), zeroed(src));
        case AluOp::mod: return remainder(zeroed(dst), zeroed(src));
        case AluOp::sdiv: return unless_negative(signs(dst), signs(src), divide<Word>);
        case AluOp::smod: return unless_negative(signs(dst), signs(src), remainder<Word>);
        case AluOp::bit_or: return bit_or(zeroed(dst), zeroed(src));
        case AluOp::bit_and: return bit_and(zeroed(dst), zeroed(src));
        case AluOp::bit_xor: return bit_xor(dst, src);
        case AluOp::lsh: return shift_left(zeroed(dst), count());
        case AluOp::rsh: return shift_right(zeroed(dst), count());
        case AluOp::arsh: return shift_right_signed(signs(dst), count());
        case AluOp::neg: return subtract(BasicNumber<Word>::exactly(Word(0)), dst);
        case AluOp::mov: return src;
        case AluOp::movsx8: return extend_sign(src, eighth);
        case AluOp::movsx16: return extend_sign(src, 2 * eighth);
        case AluOp::movsx32: return extend_sign(src, 4 * eighth);
        }
        std::abort();
    };
    return zeroed(whole());
}

/// `apply`, but exact on constants, and quicker on the commonest cases.
template <class Word>
constexpr BasicNumber<Word> compute(AluOp op, Width width, const BasicNumber<Word>& dst, const BasicNumber<Word>& src) {
    if (op == AluOp::mov && width == Width::w64) return src;
    if (dst.is_constant() && src.is_constant())
        return BasicNumber<Word>::exactly(alu(op, width, dst.range.low, src.range.low));
    return apply(op, bits_in(width), dst, src);
}

template <class Word>
constexpr BasicNumber<Word> reorder(const ByteSwap& swap, const BasicNumber<Word>& n) {
    if (swap.order == ByteSwap::Order::little) return truncate(n, 8 * swap.size);
    return tightened<Word>({{byte_swap(swap, n.bits.ones), byte_swap(swap, n.bits.unknown)}, {}, {}});
}

/// An instruction's result is `(operand << shift) + step`, in whole words.
template <class Word>
struct Lineage {
    bool from_src = false;
    Word shift = Word(0);
    Word step = Word(0);
};

/// The lineage of `operand` plus or minus `constant`. A half-width sum has one only if it is never cut.
template <class Word>
constexpr std::optional<Lineage<Word>> lineage_of_sum(AluOp op, Width width, bool from_src,
                                                      const BasicNumber<Word>& operand, const Word& constant) {
    const Word amount = width == Width::w64 ? constant : alu<Word>(AluOp::movsx32, constant, constant);
    const Word step = op == AluOp::sub ? -amount : amount;
    if (width == Width::w32)
        if (add(operand, BasicNumber<Word>::exactly(step)).range.high > low_bits<Word>(32)) return std::nullopt;
    return Lineage<Word>{from_src, Word(0), step};
}

template <class Word>
constexpr std::optional<Lineage<Word>> lineage(AluOp op, Width width, const BasicNumber<Word>& dst,
                                               const BasicNumber<Word>& src) {
    if (op == AluOp::mov) return lineage_of_sum(op, width, true, src, Word(0));
    if (op == AluOp::add && dst.is_constant()) return lineage_of_sum(op, width, true, src, dst.range.low);
    if (!src.is_constant()) return std::nullopt;
    const Word& constant = src.range.low;
    const Word all = low_bits<Word>(bits_in(width));
    if (op == AluOp::add || op == AluOp::sub) return lineage_of_sum(op, width, false, dst, constant);
    if (op == AluOp::bit_and && (dst.bits.possible() & ~(constant & all)) == Word(0)) return Lineage<Word>{};
    if (op == AluOp::lsh && constant < Word(bits_in(width)))
        if (dst.range.high <= all >> constant) return Lineage<Word>{false, constant};
    return std::nullopt;
}

/// `n`, given that it is `(base << shift) + step`, where `shift` is below the word's width.
template <class Word>
constexpr BasicNumber<Word> descended(const BasicNumber<Word>& n, const BasicNumber<Word>& base, const Word& shift,
                                      const Word& step) {
    const BasicNumber<Word> scaled = shift == Word(0) ? base : shift_left(base, {shift, shift});
    return meet(n, add(scaled, BasicNumber<Word>::exactly(step)));
}

}  // namespace weir::arithmetic
