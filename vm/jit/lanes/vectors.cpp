#include "vm/jit/lanes/vectors.hpp"

#include <array>
#include <cstdlib>

namespace weir::jit {

using asmjit::x86::Inst::Id;

/// `first`, `first + step` and so on, starting again every four words.
Vectors::Mem Vectors::constants(uint32_t first, uint32_t step_in_fours) {
    std::array<uint32_t, 16> words{};
    for (uint32_t i = 0; i < lanes; ++i) words[i] = first + i % 4 * step_in_fours;
    return cc.newConst(asmjit::ConstPoolScope::kLocal, words.data(), lanes * sizeof(uint32_t));
}

Vectors::Word Vectors::constant(uint32_t number) { return constants(number, 0); }

Vectors::Vec Vectors::load(const Mem& from) {
    const Vec words = fresh();
    cc.vmovups(words, from);
    return words;
}

Vectors::Vec Vectors::in_register(const Word& word) { return word.isMem() ? load(word.as<Mem>()) : word.as<Vec>(); }

Vectors::Vec Vectors::binary(asmjit::InstId instruction, const Word& a, const Word& b) {
    const Vec result = fresh();
    cc.emit(instruction, result, in_register(a), b);
    return result;
}

Vectors::Vec Vectors::compute(AluOp op, const Word& a, const Word& b) {
    const bool wide = lanes == 16;
    switch (op) {
    case AluOp::add: return binary(Id::kIdVpaddd, a, b);
    case AluOp::sub: return binary(Id::kIdVpsubd, a, b);
    case AluOp::mul: return binary(Id::kIdVpmulld, a, b);
    case AluOp::bit_or: return binary(wide ? Id::kIdVpord : Id::kIdVpor, a, b);
    case AluOp::bit_and: return binary(wide ? Id::kIdVpandd : Id::kIdVpand, a, b);
    case AluOp::bit_xor: return binary(wide ? Id::kIdVpxord : Id::kIdVpxor, a, b);
    case AluOp::lsh: return binary(Id::kIdVpsllvd, a, b);
    case AluOp::rsh: return binary(Id::kIdVpsrlvd, a, b);
    case AluOp::arsh: return binary(Id::kIdVpsravd, a, b);
    default: std::abort();  // `flatten` makes no other.
    }
}

// A gather costs as much for no lane as for all, and most look-ups are for a kind of packet that the group lacks.
Vectors::Vec Vectors::look_up(const Mask& mask, const uint8_t* table, const Word& offsets) {
    const Vec indexes = in_register(offsets), words = in_register(constant(0));
    const asmjit::x86::Gp base = cc.newUIntPtr();
    const asmjit::Label done = cc.newLabel();
    test(mask);
    cc.jz(done);
    cc.mov(base, asmjit::Imm(table));
    gather_into(words, mask, asmjit::x86::ptr(base, indexes));
    cc.bind(done);
    return words;
}

Vectors::Vec Vectors::shuffle(const Vec& words, uint32_t sources) {
    // The instruction counts bytes from the start of each four words.
    return binary(Id::kIdVpshufb, words, constants(sources, 0x04040404));
}

}  // namespace weir::jit
