#pragma once

#include <bit>

#include "user/filter/code/writer.hpp"

namespace weir::filter {

/// Eight bytes, each at the place in one 64-bit word that a hash picks for it. Testing for them all is then one branch,
/// which matters in a loop, where a verifier follows every branch again in every round.
class ByteSet {
public:
    consteval explicit ByteSet(const uint8_t (&members)[8]) {
        for (uint64_t places = 0; std::popcount(places) < 8;) {
            factor_ += 0x9e3779b1;
            places = 0;
            for (const uint8_t member : members) places |= uint64_t{1} << place_of(member);
        }
        for (const uint8_t member : members) word_ |= uint64_t{member} << place_of(member);
    }

    /// It uses r1 and r2.
    void jump_unless_member(Reg byte, Writer::Label target, Writer& out) const {
        out.move(r1, byte);
        out.compute(AluOp::mul, r1, bits(factor_));
        out.compute(AluOp::rsh, r1, bits(hash_shift));
        out.compute(AluOp::bit_and, r1, bits(place_mask));
        out.emit(LoadImmediate{r2, word_});
        out.emit(Alu{AluOp::rsh, Width::w64, r2, r1});
        out.compute(AluOp::bit_xor, r2, byte);
        out.jump_if(Condition::set, r2, 0xff, target);
    }

private:
    /// The top three bits of the product count bytes, and a place counts bits.
    static constexpr uint32_t hash_shift = 26, place_mask = 7 * 8;

    constexpr uint32_t place_of(uint8_t byte) const { return byte * factor_ >> hash_shift & place_mask; }

    uint32_t factor_ = 0;
    uint64_t word_ = 0;
};

}  // namespace weir::filter
