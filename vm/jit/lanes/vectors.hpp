#pragma once

#include <asmjit/x86.h>

#include <memory>

#include "vm/isa/instruction.hpp"

namespace weir::jit {

/// The few vector operations that lanes are made of. Each emits code and returns a new virtual register. Those that
/// AVX2 and AVX-512 spell alike are here, and the rest are in avx2.cpp and avx512.cpp.
class Vectors {
public:
    using Vec = asmjit::x86::Vec;
    using Mem = asmjit::x86::Mem;
    using Word = asmjit::Operand;  ///< A `Vec`, or a constant in memory.
    using Mask = asmjit::x86::Reg;

    Vectors(asmjit::x86::Compiler& compiler, unsigned lane_count) : lanes(lane_count), cc(compiler) {}
    virtual ~Vectors() = default;

    Word constant(uint32_t number);
    Vec load(const Mem& from);
    Vec in_register(const Word& word);
    Vec compute(AluOp op, const Word& a, const Word& b);
    /// Rearranges the bytes of each word. Byte i of `sources` says which byte goes to i, or is 0x80 for a zero.
    Vec shuffle(const Vec& words, uint32_t sources);
    /// The words at `table + offsets[i]`. Nothing is read outside the mask.
    Vec look_up(const Mask& mask, const uint8_t* table, const Word& offsets);
    /// One of the four `vpunpck` instructions.
    Vec interleave(asmjit::InstId instruction, const Vec& a, const Vec& b) { return binary(instruction, a, b); }

    /// Loads 16 bytes into the given quarter or half of `row`, keeping the lower ones.
    virtual void insert(const Vec& row, unsigned part, const Mem& bytes) = 0;
    /// The words at `pointers[i] + offsets[i] + displacement`. Nothing is read outside the mask.
    virtual Vec gather(const Mask& mask, const Mem& pointers, const Vec& offsets, int32_t displacement) = 0;
    virtual Vec select(const Mask& mask, const Word& inside, const Word& outside) = 0;
    /// `select` against zero.
    virtual Vec keep(const Mask& mask, const Word& inside) = 0;

    virtual Mask uniform(bool everyone) = 0;
    /// Without `within`, among all the lanes.
    virtual Mask compare(asmjit::InstId instruction, const Mask* within, const Word& a, const Word& b) = 0;
    virtual Mask either(const Mask& a, const Mask& b) = 0;
    virtual Mask without(const Mask& mask, const Mask& removed) = 0;
    /// Stores one bit for each lane.
    virtual void store_bits(const Mem& to, const Mask& mask) = 0;

    Vec fresh() { return lanes == 16 ? Vec(cc.newZmm()) : Vec(cc.newYmm()); }

    const unsigned lanes;

protected:
    Vec binary(asmjit::InstId instruction, const Word& a, const Word& b);

    /// Sets the zero flag if the mask is empty.
    virtual void test(const Mask& mask) = 0;
    /// Leaves `into` as it is outside the mask.
    virtual void gather_into(const Vec& into, const Mask& mask, const Mem& words) = 0;

    asmjit::x86::Compiler& cc;

private:
    Mem constants(uint32_t first, uint32_t step_in_fours);
};

std::unique_ptr<Vectors> avx2_vectors(asmjit::x86::Compiler& compiler);
std::unique_ptr<Vectors> avx512_vectors(asmjit::x86::Compiler& compiler);

}  // namespace weir::jit
