// What the arithmetic instructions mean (RFC 9669 section 4), stated once for all who run or reason about them.
#pragma once

#include <cstdlib>
#include <limits>

#include "vm/base/bytes.hpp"
#include "vm/isa/instruction.hpp"

namespace weir {

constexpr uint64_t zero_extend(uint64_t value, unsigned size) { return value & (~uint64_t{0} >> (64 - 8 * size)); }

constexpr uint64_t sign_extend(uint64_t value, unsigned size) {
    const unsigned spare = 64 - 8 * size;
    return static_cast<int64_t>(value << spare) >> spare;
}

template <std::unsigned_integral Word>
constexpr Word alu(AluOp op, Word dst, Word src) {
    using Signed = std::make_signed_t<Word>;
    constexpr Word minus_one = ~Word{0};  // Dividing the least number by it would trap.
    const unsigned count = src % std::numeric_limits<Word>::digits;
    switch (op) {
    case AluOp::add: return dst + src;
    case AluOp::sub: return dst - src;
    case AluOp::mul: return dst * src;
    case AluOp::div: return src == 0 ? 0 : dst / src;
    case AluOp::mod: return src == 0 ? dst : dst % src;
    case AluOp::sdiv: return src == 0 ? 0 : src == minus_one ? -dst : Word(Signed(dst) / Signed(src));
    case AluOp::smod: return src == 0 ? dst : src == minus_one ? 0 : Word(Signed(dst) % Signed(src));
    case AluOp::bit_or: return dst | src;
    case AluOp::bit_and: return dst & src;
    case AluOp::bit_xor: return dst ^ src;
    case AluOp::lsh: return dst << count;
    case AluOp::rsh: return dst >> count;
    case AluOp::arsh: return Signed(dst) >> count;
    case AluOp::neg: return -dst;
    case AluOp::mov: return src;
    case AluOp::movsx8: return sign_extend(src, 1);
    case AluOp::movsx16: return sign_extend(src, 2);
    case AluOp::movsx32: return sign_extend(src, 4);
    }
    std::abort();
}

constexpr uint64_t alu(AluOp op, Width width, uint64_t dst, uint64_t src) {
    return width == Width::w64 ? alu<uint64_t>(op, dst, src) : alu<uint32_t>(op, dst, src);
}

constexpr bool reads_destination(AluOp op) {
    return op != AluOp::mov && op != AluOp::movsx8 && op != AluOp::movsx16 && op != AluOp::movsx32;
}

constexpr uint64_t byte_swap(const ByteSwap& swap, uint64_t value) {
    if (swap.order == ByteSwap::Order::little) return zero_extend(value, swap.size);
    return swap_bytes(value) >> (64 - 8 * swap.size);
}

template <std::unsigned_integral Word>
constexpr bool holds(Condition condition, Word left, Word right) {
    using Signed = std::make_signed_t<Word>;
    switch (condition) {
    case Condition::eq: return left == right;
    case Condition::ne: return left != right;
    case Condition::gt: return left > right;
    case Condition::ge: return left >= right;
    case Condition::lt: return left < right;
    case Condition::le: return left <= right;
    case Condition::sgt: return Signed(left) > Signed(right);
    case Condition::sge: return Signed(left) >= Signed(right);
    case Condition::slt: return Signed(left) < Signed(right);
    case Condition::sle: return Signed(left) <= Signed(right);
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
