// Sixteen lanes. A mask is a mask register.

#include "vm/jit/lanes/vectors.hpp"

namespace weir::jit {
namespace {

namespace x86 = asmjit::x86;
using x86::KReg;
using x86::Inst::Id;

class Avx512 final : public Vectors {
public:
    explicit Avx512(x86::Compiler& compiler) : Vectors(compiler, 16) {
        cc.func()->frame().setAvxEnabled();
        cc.func()->frame().setAvx512Enabled();
    }

    void insert(const Vec& row, unsigned part, const Mem& bytes) override {
        part == 0 ? cc.vmovups(row.xmm(), bytes) : cc.vinserti32x4(row, row, bytes, part);
    }

    Vec gather(const Mask& mask, const Mem& pointers, const Vec& offsets, int32_t displacement) override {
        const Vec halves[] = {fresh(), fresh()};
        for (unsigned half = 0; half < 2; ++half) {
            const x86::Zmm addresses = cc.newZmm();
            const KReg pending = cc.newKw();  // The instruction clears its mask.
            cc.vextracti64x4(addresses.ymm(), offsets, half);
            cc.vpmovzxdq(addresses, addresses.ymm());
            cc.vpaddq(addresses, addresses, pointers.cloneAdjusted(64 * half));
            cc.kshiftrw(pending, mask.as<KReg>(), 8 * half);
            cc.vpxord(halves[half], halves[half], halves[half]);
            const x86::Gp base = cc.newIntPtr();
            cc.mov(base, displacement);
            cc.k(pending).vpgatherqd(halves[half].ymm(), x86::ptr(base, addresses));
        }
        cc.vinserti64x4(halves[0], halves[0], halves[1].ymm(), 1);
        return halves[0];
    }

    Vec select(const Mask& mask, const Word& inside, const Word& outside) override {
        const Vec result = fresh(), others = in_register(outside);
        cc.k(mask.as<KReg>()).emit(Id::kIdVpblendmd, result, others, inside);
        return result;
    }

    Vec keep(const Mask& mask, const Word& inside) override {
        const Vec result = fresh();
        cc.k(mask.as<KReg>()).z().emit(Id::kIdVmovdqu32, result, inside);
        return result;
    }

    Mask uniform(bool everyone) override {
        const x86::Gp bits = cc.newUInt32();
        const KReg result = cc.newKw();
        cc.mov(bits, everyone ? 0xffff : 0);
        cc.kmovw(result, bits);
        return result;
    }

    Mask compare(asmjit::InstId instruction, const Mask* within, const Word& a, const Word& b) override {
        const KReg result = cc.newKw();
        const Vec left = in_register(a);
        if (within) cc.k(within->as<KReg>());
        cc.emit(instruction, result, left, b);
        return result;
    }

    Mask either(const Mask& a, const Mask& b) override { return combine(Id::kIdKorw, a, b); }
    Mask without(const Mask& mask, const Mask& removed) override { return combine(Id::kIdKandnw, removed, mask); }
    void store_bits(const Mem& to, const Mask& mask) override { cc.kmovw(to, mask.as<KReg>()); }

private:
    void test(const Mask& mask) override { cc.kortestw(mask.as<KReg>(), mask.as<KReg>()); }

    void gather_into(const Vec& into, const Mask& mask, const Mem& words) override {
        const KReg pending = cc.newKw();
        cc.kmovw(pending, mask.as<KReg>());
        cc.k(pending).vpgatherdd(into, words);
    }

    Mask combine(asmjit::InstId instruction, const Mask& a, const Mask& b) {
        const KReg result = cc.newKw();
        cc.emit(instruction, result, a, b);
        return result;
    }
};

}  // namespace

std::unique_ptr<Vectors> avx512_vectors(x86::Compiler& compiler) { return std::make_unique<Avx512>(compiler); }

}  // namespace weir::jit
