// Eight lanes. A mask is a vector whose words are all ones or all zeros.

#include "vm/jit/lanes/vectors.hpp"

namespace weir::jit {
namespace {

namespace x86 = asmjit::x86;
using x86::Inst::Id;

class Avx2 final : public Vectors {
public:
    explicit Avx2(x86::Compiler& compiler) : Vectors(compiler, 8) { cc.func()->frame().setAvxEnabled(); }

    void insert(const Vec& row, unsigned part, const Mem& bytes) override {
        part == 0 ? cc.vmovdqu(row.xmm(), bytes) : cc.vinserti128(row, row, bytes, part);
    }

    Vec gather(const Mask& mask, const Mem& pointers, const Vec& offsets, int32_t displacement) override {
        const Vec halves[] = {fresh(), fresh()};
        for (unsigned half = 0; half < 2; ++half) {
            const x86::Ymm addresses = cc.newYmm();
            const x86::Xmm pending = cc.newXmm();  // The instruction clears its mask.
            cc.vextracti128(addresses.xmm(), offsets, half);
            cc.vpmovzxdq(addresses, addresses.xmm());
            cc.vpaddq(addresses, addresses, pointers.cloneAdjusted(32 * half));
            cc.vextracti128(pending, mask.as<Vec>(), half);
            cc.vpxor(halves[half], halves[half], halves[half]);
            const x86::Gp base = cc.newIntPtr();
            cc.mov(base, displacement);
            cc.vpgatherqd(halves[half].xmm(), x86::ptr(base, addresses), pending);
        }
        cc.vinserti128(halves[0], halves[0], halves[1].xmm(), 1);
        return halves[0];
    }

    Vec select(const Mask& mask, const Word& inside, const Word& outside) override {
        const Vec result = fresh();
        cc.emit(Id::kIdVblendvps, result, in_register(outside), inside, mask);
        return result;
    }

    Vec keep(const Mask& mask, const Word& inside) override { return binary(Id::kIdVpand, mask, inside); }
    Mask uniform(bool everyone) override { return in_register(constant(everyone ? ~0U : 0)); }

    Mask compare(asmjit::InstId instruction, const Mask* within, const Word& a, const Word& b) override {
        const Vec holds = binary(instruction, a, b);
        return within ? keep(*within, holds) : holds;
    }

    Mask either(const Mask& a, const Mask& b) override { return binary(Id::kIdVpor, a, b); }
    Mask without(const Mask& mask, const Mask& removed) override { return binary(Id::kIdVpandn, removed, mask); }

    void store_bits(const Mem& to, const Mask& mask) override {
        const x86::Gp bits = cc.newUInt32();
        cc.vmovmskps(bits, mask.as<Vec>());
        cc.mov(to, bits.r8());
    }

private:
    void test(const Mask& mask) override { cc.vtestps(mask.as<Vec>(), mask.as<Vec>()); }

    void gather_into(const Vec& into, const Mask& mask, const Mem& words) override {
        const Vec pending = fresh();
        cc.vmovaps(pending, mask.as<Vec>());
        cc.vpgatherdd(into, words, pending);
    }
};

}  // namespace

std::unique_ptr<Vectors> avx2_vectors(x86::Compiler& compiler) { return std::make_unique<Avx2>(compiler); }

}  // namespace weir::jit
