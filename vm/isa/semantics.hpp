// What the arithmetic instructions mean (RFC 9669 section 4), stated once for all who run or reason about them.
// `Word` is uint32_t or uint64_t, or else a term of the solver in tools/prove.
#pragma once

#include <concepts>
#include <cstdlib>
#include <limits>
#include <type_traits>

#include "vm/base/bytes.hpp"
#include "vm/isa/instruction.hpp"

namespace weir {

constexpr uint64_t zero_extend(uint64_t value, unsigned size) { return value & (~uint64_t{0} >> (64 - 8 * size)); }

constexpr uint64_t sign_extend(uint64_t value, unsigned size) {
    const unsigned spare = 64 - 8 * size;
    return static_cast<int64_t>(value << spare) >> spare;
}

template <std::unsigned_integral Word>
constexpr auto as_signed(Word word) {
    return static_cast<std::make_signed_t<Word>>(word);
}

template <class Word>
constexpr Word alu(AluOp op, Word dst, Word src) {
    constexpr unsigned width = std::numeric_limits<Word>::digits;
    const Word minus_one = ~Word{0};  // Dividing the least number by it would trap.
    const Word count = src & (width - 1);
    const auto extended = [&](unsigned bits) { return Word(as_signed(src << (width - bits)) >> (width - bits)); };
    switch (op) {
    case AluOp::add: return dst + src;
    case AluOp::sub: return dst - src;
    case AluOp::mul: return dst * src;
    case AluOp::div: return src == 0 ? 0 : dst / src;
    case AluOp::mod: return src == 0 ? dst : dst % src;
    case AluOp::sdiv: return src == 0 ? 0 : src == minus_one ? -dst : Word(as_signed(dst) / as_signed(src));
    case AluOp::smod: return src == 0 ? dst : src == minus_one ? 0 : Word(as_signed(dst) % as_signed(src));
    case AluOp::bit_or: return dst | src;
    case AluOp::bit_and: return dst & src;
    case AluOp::bit_xor: return dst ^ src;
    case AluOp::lsh: return dst << count;
    case AluOp::rsh: return dst >> count;
    case AluOp::arsh: return Word(as_signed(dst) >> count);
    case AluOp::neg: return -dst;
    case AluOp::mov: return src;
    case AluOp::movsx8: return extended(8);
    case AluOp::movsx16: return extended(16);
    case AluOp::movsx32: return extended(32);
    }
    std::abort();
}

constexpr uint64_t alu(AluOp op, Width width, uint64_t dst, uint64_t src) {
    return width == Width::w64 ? alu<uint64_t>(op, dst, src) : alu<uint32_t>(op, dst, src);
}

constexpr bool reads_destination(AluOp op) {
    return op != AluOp::mov && op != AluOp::movsx8 && op != AluOp::movsx16 && op != AluOp::movsx32;
}

template <class Word>
constexpr Word byte_swap(const ByteSwap& swap, Word value) {
    static_assert(std::numeric_limits<Word>::digits == 64);
    const unsigned spare = 64 - 8 * swap.size;
    return (swap.order == ByteSwap::Order::little ? value << spare : swap_bytes(value)) >> spare;
}

template <class Word>
constexpr auto holds(Condition condition, Word left, Word right) {
    switch (condition) {
    case Condition::eq: return left == right;
    case Condition::ne: return left != right;
    case Condition::gt: return left > right;
    case Condition::ge: return left >= right;
    case Condition::lt: return left < right;
    case Condition::le: return left <= right;
    case Condition::sgt: return as_signed(left) > as_signed(right);
    case Condition::sge: return as_signed(left) >= as_signed(right);
    case Condition::slt: return as_signed(left) < as_signed(right);
    case Condition::sle: return as_signed(left) <= as_signed(right);
    case Condition::set: return (left & right) != 0;
    }
    std::abort();
}

constexpr bool holds(Condition condition, Width width, uint64_t left, uint64_t right) {
    return width == Width::w64 ? holds<uint64_t>(condition, left, right) : holds<uint32_t>(condition, left, right);
}

/// Every condition is one of four relations, perhaps with its operands swapped, perhaps negated.
struct Comparison {
    enum class Relation : uint8_t { equal, above, greater, overlaps };
    Relation relation;  ///< `above` is unsigned and `greater` is signed.
    bool swapped;
    bool negated;
};

constexpr Comparison comparison_of(Condition condition) {
    using enum Comparison::Relation;
    switch (condition) {
    case Condition::eq: return {equal, false, false};
    case Condition::ne: return {equal, false, true};
    case Condition::gt: return {above, false, false};
    case Condition::ge: return {above, true, true};
    case Condition::lt: return {above, true, false};
    case Condition::le: return {above, false, true};
    case Condition::sgt: return {greater, false, false};
    case Condition::sge: return {greater, true, true};
    case Condition::slt: return {greater, true, false};
    case Condition::sle: return {greater, false, true};
    case Condition::set: return {overlaps, false, false};
    }
    std::abort();
}

/// What memory holds afterwards. `expected` is r0, cut to the size of the access.
constexpr uint64_t atomic_result(AtomicOp op, uint64_t old, uint64_t src, uint64_t expected) {
    switch (op) {
    case AtomicOp::add: return old + src;
    case AtomicOp::bit_or: return old | src;
    case AtomicOp::bit_and: return old & src;
    case AtomicOp::bit_xor: return old ^ src;
    case AtomicOp::exchange: return src;
    case AtomicOp::compare_exchange: return old == expected ? src : old;
    }
    std::abort();
}

/// The register that receives the old value, if the instruction fetches.
constexpr Reg fetched_into(const Atomic& atomic) { return atomic.op == AtomicOp::compare_exchange ? r0 : atomic.src; }

}  // namespace weir
