// Scalar instruction selection for x86-64. It uses nothing newer than the first such CPUs had.

#include <asmjit/x86.h>

#include <array>
#include <ranges>
#include <vector>

#include "vm/isa/semantics.hpp"
#include "vm/jit/machine.hpp"
#include "vm/program/packet.hpp"

namespace weir::jit {
namespace {

namespace x86 = asmjit::x86;
using asmjit::Imm;
using asmjit::InstId;
using x86::Inst::Id;

// eBPF's calling convention is a subset of System V's, so under this mapping a call moves nothing.
using Homes = std::array<x86::Gpq, register_count>;
constexpr Homes usual_homes{x86::rax, x86::rdi, x86::rsi, x86::rdx, x86::rcx, x86::r8,
                            x86::rbx, x86::r13, x86::r14, x86::r15, x86::rbp};
constexpr x86::Gpq scratch = x86::r9, spare_a = x86::r10, spare_b = x86::r11;
constexpr Reg preserved[] = {r6, r7, r8, r9, r10};
/// The bytes below rsp that no signal disturbs.
constexpr uint32_t red_zone = 128;

x86::Gp sized(const x86::Gp& reg, unsigned size) {
    switch (size) {
    case 1: return reg.r8();
    case 2: return reg.r16();
    case 4: return reg.r32();
    default: return reg.r64();
    }
}

x86::CondCode code_of(Condition condition) {
    using enum x86::CondCode;
    constexpr x86::CondCode by_relation[] = {kEqual, kUnsignedGT, kSignedGT, kNotZero};
    const Comparison form = comparison_of(condition);
    x86::CondCode code = by_relation[static_cast<int>(form.relation)];
    if (form.swapped) code = x86::reverseCond(code);
    return form.negated ? x86::negateCond(code) : code;
}

class X64 final : public Machine {
public:
    explicit X64(Draft& draft) : as_(&draft.code) {}

    asmjit::BaseEmitter& emitter() override { return as_; }

    void enter(const Frame& frame) override {
        choose_homes(frame);
        for (const Reg reg : saved_) as_.push(home(reg));
        // On entry rsp is a multiple of 8, which is all the alignment that eBPF's stack needs.
        if (frame.used[frame_pointer]) as_.mov(home(frame_pointer), x86::rsp);
        if (const uint32_t bytes = reserved(frame)) as_.sub(x86::rsp, bytes);
    }

    void leave(const Frame& frame) override {
        if (const uint32_t bytes = reserved(frame)) as_.add(x86::rsp, bytes);
        for (const Reg reg : saved_ | std::views::reverse) as_.pop(home(reg));
        as_.ret();
    }

    void emit(const Alu& in) override {
        const unsigned size = size_of(in.width);
        const auto plain = [&](InstId id) { as_.emit(id, home(in.dst, size), operand(in.src, size)); };
        const auto extend = [&](InstId id, unsigned from) { as_.emit(id, home(in.dst, size), operand(in.src, from)); };
        switch (in.op) {
        case AluOp::add: return plain(Id::kIdAdd);
        case AluOp::sub: return plain(Id::kIdSub);
        case AluOp::mul: return plain(Id::kIdImul);
        case AluOp::bit_or: return plain(Id::kIdOr);
        case AluOp::bit_and: return plain(Id::kIdAnd);
        case AluOp::bit_xor: return plain(Id::kIdXor);
        case AluOp::mov: return plain(Id::kIdMov);
        case AluOp::movsx8: return extend(Id::kIdMovsx, 1);
        case AluOp::movsx16: return extend(Id::kIdMovsx, 2);
        case AluOp::movsx32: return extend(Id::kIdMovsxd, 4);
        case AluOp::lsh: return shift(Id::kIdShl, in);
        case AluOp::rsh: return shift(Id::kIdShr, in);
        case AluOp::arsh: return shift(Id::kIdSar, in);
        case AluOp::div:
        case AluOp::sdiv:
        case AluOp::mod:
        case AluOp::smod: return divide(in);
        case AluOp::neg: as_.neg(home(in.dst, size)); return;
        }
    }

    void emit(const ByteSwap& in) override {
        if (in.size < 8) widen(in.dst, home(in.dst, in.size), false);
        if (in.order != ByteSwap::Order::little) reverse(in.dst, in.size);
    }

    void emit(const Load& in) override { widen(in.dst, memory(in.from, in.size), in.sign_extend); }
    void emit(const Store& in) override { as_.emit(Id::kIdMov, memory(in.to, in.size), operand(in.src, in.size)); }

    void emit(const Atomic& in) override {
        switch (in.op) {
        case AtomicOp::add: return update(Id::kIdAdd, in);
        case AtomicOp::bit_or: return update(Id::kIdOr, in);
        case AtomicOp::bit_and: return update(Id::kIdAnd, in);
        case AtomicOp::bit_xor: return update(Id::kIdXor, in);
        case AtomicOp::exchange: return update(Id::kIdMov, in);  // Not xchg, which always locks.
        case AtomicOp::compare_exchange:
            as_.cmpxchg(memory(in.at, in.size), home(in.src, in.size), home(r0, in.size));
            if (in.size == 4) as_.mov(x86::eax, x86::eax);  // On a match, the CPU leaves rax alone.
            return;
        }
    }

    void emit(const PacketLoad& in, std::optional<Label> too_short) override {
        const x86::Mem captured = packet_field(offsetof(Packet, captured), 4);
        x86::Mem bytes = x86::ptr(scratch, in.offset, in.size);
        if (in.index) {
            as_.lea(spare_a.r32(), x86::ptr(home(*in.index), in.offset));
            as_.mov(spare_b.r32(), captured);
            as_.sub(spare_b, spare_a);
            as_.cmp(spare_b, in.size);
            as_.jl(*too_short);
            bytes = x86::ptr(scratch, spare_a, 0, 0, in.size);
        } else if (too_short) {
            as_.cmp(captured, static_cast<int32_t>(static_cast<uint32_t>(in.offset) + in.size));
            as_.jb(*too_short);
        }
        as_.mov(scratch, packet_field(offsetof(Packet, data), 8));
        widen(r0, bytes, false);
        reverse(r0, in.size);
    }

    void set(Reg dst, uint64_t value) override { as_.mov(home(dst, value <= UINT32_MAX ? 4 : 8), value); }
    void set(Reg dst, Label function) override { as_.lea(home(dst), x86::ptr(function)); }

    void set_sum(Reg dst, Reg base, Operand addend) override {
        as_.lea(home(dst), addend.reg ? x86::ptr(home(base), home(*addend.reg)) : x86::ptr(home(base), addend.imm));
    }

    void jump(Label target) override { as_.jmp(target); }

    void jump_if(const Branch& in, Label target) override {
        const unsigned size = size_of(in.width);
        as_.emit(in.condition == Condition::set ? Id::kIdTest : Id::kIdCmp, home(in.left, size),
                 operand(in.right, size));
        as_.j(code_of(in.condition), target);
    }

    void call(Label function) override { as_.call(function); }

    void call(const void* function, const void* sixth) override {
        if (sixth) as_.mov(x86::r9, Imm(sixth));
        as_.mov(x86::rax, Imm(function));
        as_.call(x86::rax);
    }

private:
    x86::Gp home(Reg reg, unsigned size = 8) const { return sized(homes_[reg], size); }
    x86::Mem memory(Address address, unsigned size) const { return x86::ptr(home(address.base), address.offset, size); }
    x86::Mem packet_field(size_t offset, unsigned size) const {
        return x86::ptr(home(r6), static_cast<int32_t>(offset), size);
    }

    asmjit::Operand operand(Operand src, unsigned size) const {
        if (src.reg) return home(*src.reg, size);
        return Imm(static_cast<int64_t>(sign_extend(int64_t{src.imm}, size)));
    }

    /// A function that calls nothing keeps what it can in the argument registers that it leaves idle, which need no
    /// saving.
    void choose_homes(const Frame& frame) {
        homes_ = usual_homes;
        saved_.clear();
        std::vector<Reg> idle;
        for (const Reg reg : {r2, r3, r4, r5})
            if (!frame.calls && !frame.used[reg]) idle.push_back(reg);
        for (const Reg reg : preserved) {
            if (!frame.used[reg]) continue;
            if (idle.empty()) {
                saved_.push_back(reg);
            } else {
                homes_[reg] = usual_homes[idle.back()];
                idle.pop_back();
            }
        }
    }

    /// Bytes below the saved registers: the eBPF stack, and padding so that rsp is a multiple of 16 at a call.
    static uint32_t reserved(const Frame& frame) {
        const uint32_t bytes = asmjit::Support::alignUp(frame.stack_bytes, 8);
        const uint32_t pushed = 8 * (1 + (frame.used >> r6).count());
        if (frame.calls) return asmjit::Support::alignUp(pushed + bytes, 16) - pushed;
        return bytes <= red_zone ? 0 : bytes;
    }

    void widen(Reg dst, const asmjit::Operand& src, bool sign) {
        const unsigned size = src.size();
        if (sign)
            as_.emit(size == 4 ? Id::kIdMovsxd : Id::kIdMovsx, home(dst), src);
        else
            as_.emit(size < 4 ? Id::kIdMovzx : Id::kIdMov, home(dst, std::max(size, 4U)), src);
    }

    void reverse(Reg reg, unsigned size) {
        if (size == 2) as_.rol(home(reg, 2), 8);
        if (size > 2) as_.bswap(home(reg, size));
    }

    void shift(InstId id, const Alu& in) {
        const unsigned size = size_of(in.width);
        const x86::Gp dst = home(in.dst, size);
        if (!in.src.reg) {
            const unsigned count = in.src.imm & (8 * size - 1);
            count == 0 ? as_.mov(dst, dst) : as_.emit(id, dst, count);
            return;
        }
        as_.mov(scratch, home(in.dst));
        as_.mov(spare_a, x86::rcx);
        as_.mov(x86::rcx, home(*in.src.reg));
        as_.emit(id, sized(scratch, size), x86::cl);
        as_.mov(x86::rcx, spare_a);
        as_.mov(dst, sized(scratch, size));
    }

    /// The CPU traps on a divisor of 0, and on the least number over -1. eBPF gives both a value.
    void divide(const Alu& in) {
        const unsigned size = size_of(in.width);
        const bool is_signed = in.op == AluOp::sdiv || in.op == AluOp::smod;
        const bool quotient = in.op == AluOp::div || in.op == AluOp::sdiv;
        const x86::Gp divisor = sized(scratch, size), low = sized(x86::rax, size), high = sized(x86::rdx, size);
        const Label by_zero = as_.newLabel(), by_minus_one = as_.newLabel(), done = as_.newLabel();

        as_.emit(Id::kIdMov, divisor, operand(in.src, size));
        as_.mov(spare_a, x86::rax);
        as_.mov(spare_b, x86::rdx);
        as_.mov(low, home(in.dst, size));
        as_.test(divisor, divisor);
        as_.jz(by_zero);
        if (is_signed) {
            as_.cmp(divisor, -1);
            as_.je(by_minus_one);
            size == 8 ? as_.cqo() : as_.cdq();
        } else {
            as_.xor_(x86::edx, x86::edx);
        }
        as_.emit(is_signed ? Id::kIdIdiv : Id::kIdDiv, high, low, divisor);
        if (!quotient) as_.mov(low, high);
        as_.jmp(done);

        if (is_signed) {
            as_.bind(by_minus_one);
            quotient ? as_.neg(low) : as_.xor_(low, low);
            as_.jmp(done);
        }
        as_.bind(by_zero);
        if (quotient) as_.xor_(low, low);

        as_.bind(done);
        as_.mov(scratch, x86::rax);
        as_.mov(x86::rax, spare_a);
        as_.mov(x86::rdx, spare_b);
        as_.mov(home(in.dst), scratch);
    }

    void update(InstId id, const Atomic& in) {
        if (in.fetch) as_.mov(sized(scratch, in.size), memory(in.at, in.size));
        as_.emit(id, memory(in.at, in.size), home(in.src, in.size));
        if (in.fetch) as_.mov(home(in.src), scratch);
    }

    x86::Assembler as_;
    Homes homes_ = usual_homes;
    std::vector<Reg> saved_;
};

}  // namespace

std::unique_ptr<Machine> x64_machine(Draft& draft) { return std::make_unique<X64>(draft); }

}  // namespace weir::jit
