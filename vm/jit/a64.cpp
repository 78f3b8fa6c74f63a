// Scalar instruction selection for AArch64. It uses nothing newer than ARMv8.0.

#include <asmjit/arm.h>
#include <asmjit/arm/a64assembler.h>
#include <asmjit/arm/a64utils.h>

#include <array>
#include <bit>
#include <ranges>
#include <utility>
#include <vector>

#include "vm/isa/semantics.hpp"
#include "vm/jit/machine.hpp"
#include "vm/program/packet.hpp"

namespace weir::jit {
namespace {

namespace a64 = asmjit::a64;

class A64 final : public Machine {
public:
    A64(Draft& draft, Reach reach) : as_(&draft.code), reach_(reach) {}

    asmjit::BaseEmitter& emitter() override { return as_; }

    void enter(const Frame& frame) override {
        homes_ = frame.calls ? caller_homes : leaf_homes;
        saved_ = pairs_to_save(frame);
        reserved_ = asmjit::Support::alignUp(static_cast<int32_t>(frame.stack_bytes), 16);
        for (const auto& [first, second] : saved_) {
            as_.stp(first, second, a64::ptr_pre(a64::sp, -16));
            if (first == a64::x29) as_.mov(a64::x29, a64::sp);
        }
        if (frame.used[frame_pointer]) as_.mov(home(frame_pointer), a64::sp);
        if (reserved_) as_.sub(a64::sp, a64::sp, reserved_);
    }

    void leave(const Frame&) override {
        as_.mov(a64::x0, home(r0));
        if (reserved_) as_.add(a64::sp, a64::sp, reserved_);
        for (const auto& [first, second] : saved_ | std::views::reverse)
            as_.ldp(first, second, a64::ptr_post(a64::sp, 16));
        as_.ret(a64::x30);
    }

    /// The CPU's division by 0 and by -1, and its shifts by a register, already mean what eBPF's do.
    void emit(const Alu& in) override {
        const Gp dst = home(in.dst, size_of(in.width));
        const auto plain = [&](Id id) { as_.emit(id, dst, dst, in_register(in.src, dst)); };
        const auto logical = [&](Id id) { as_.emit(id, dst, dst, as_mask(in.src, dst)); };
        const auto extend = [&](Id id) { as_.emit(id, dst, home(*in.src.reg, 4)); };
        switch (in.op) {
        case AluOp::add: return sum(Id::kIdAdd, Id::kIdSub, dst, dst, in.src);
        case AluOp::sub: return sum(Id::kIdSub, Id::kIdAdd, dst, dst, in.src);
        case AluOp::mul: return plain(Id::kIdMul);
        case AluOp::div: return plain(Id::kIdUdiv);
        case AluOp::sdiv: return plain(Id::kIdSdiv);
        case AluOp::mod: return remainder(Id::kIdUdiv, dst, in.src);
        case AluOp::smod: return remainder(Id::kIdSdiv, dst, in.src);
        case AluOp::bit_or: return logical(Id::kIdOrr);
        case AluOp::bit_and: return logical(Id::kIdAnd);
        case AluOp::bit_xor: return logical(Id::kIdEor);
        case AluOp::lsh: return shift(Id::kIdLsl, dst, in.src);
        case AluOp::rsh: return shift(Id::kIdLsr, dst, in.src);
        case AluOp::arsh: return shift(Id::kIdAsr, dst, in.src);
        case AluOp::movsx8: return extend(Id::kIdSxtb);
        case AluOp::movsx16: return extend(Id::kIdSxth);
        case AluOp::movsx32: return extend(Id::kIdSxtw);
        case AluOp::mov: return move(dst, in.src);
        case AluOp::neg: as_.neg(dst, dst); return;
        }
    }

    void emit(const ByteSwap& in) override {
        const Gp dst = home(in.dst, in.size);
        if (in.size == 2) as_.uxth(dst, dst);
        if (in.order != ByteSwap::Order::little) return reverse(in.dst, in.size);
        if (in.size == 4) as_.mov(dst, dst);
    }

    void emit(const Load& in) override {
        constexpr Id extending[] = {Id::kIdLdrsb, Id::kIdLdrsh, Id::kIdLdrsw};
        const a64::Mem from = memory(in.from, in.size);
        if (!in.sign_extend) return load(in.dst, from, in.size);
        as_.emit(extending[std::countr_zero(in.size)], home(in.dst), from);
    }

    void emit(const Store& in) override {
        constexpr Id stores[] = {Id::kIdStrb, Id::kIdStrh, Id::kIdStr, Id::kIdStr};
        const Gp zero = fit(a64::xzr, in.size);
        const Gp value = in.src == Operand(0) ? zero : in_register(in.src, zero);
        as_.emit(stores[std::countr_zero(in.size)], value, memory(in.to, in.size));
    }

    void emit(const Atomic& in) override {
        const Gp before = fit(temporary, in.size), after = fit(constant, in.size), src = home(in.src, in.size);
        const a64::Mem place = memory(in.at, in.size);
        as_.ldr(before, place);
        switch (in.op) {
        case AtomicOp::add: as_.add(after, before, src); break;
        case AtomicOp::bit_or: as_.orr(after, before, src); break;
        case AtomicOp::bit_and: as_.and_(after, before, src); break;
        case AtomicOp::bit_xor: as_.eor(after, before, src); break;
        case AtomicOp::exchange: as_.mov(after, src); break;
        case AtomicOp::compare_exchange:
            as_.cmp(before, home(r0, in.size));
            as_.csel(after, src, before, Code::kEQ);
            break;
        }
        as_.str(after, place);
        if (in.fetch) as_.mov(home(fetched_into(in)), temporary);
    }

    void emit(const PacketLoad& in, std::optional<Label> too_short) override {
        const auto field = [&](size_t offset) { return a64::ptr(home(r6), static_cast<int32_t>(offset)); };
        if (in.index) sum(Id::kIdAdd, Id::kIdSub, displacement.w(), home(*in.index, 4), in.offset);
        if (too_short) {
            in.index ? as_.add(constant, displacement, in.size)
                     : as_.mov(constant, uint64_t{static_cast<uint32_t>(in.offset)} + in.size);
            as_.ldr(temporary.w(), field(offsetof(Packet, captured)));
            as_.cmp(constant, temporary);
            branch(Code::kHI, *too_short);
        }
        as_.ldr(temporary, field(offsetof(Packet, data)));
        load(r0, in.index ? a64::ptr(temporary, displacement) : memory(temporary, in.offset, in.size), in.size);
        reverse(r0, in.size);
    }

    void set(Reg dst, uint64_t value) override { as_.mov(home(dst), value); }

    /// `adr` reaches no further than a conditional branch, so this gives the address of a jump to the function.
    void set(Reg dst, Label function) override {
        const Label stub = as_.newLabel(), past = as_.newLabel();
        as_.b(past);
        as_.bind(stub);
        as_.b(function);
        as_.bind(past);
        as_.adr(home(dst), stub);
    }

    void set_sum(Reg dst, Reg base, Operand addend) override {
        sum(Id::kIdAdd, Id::kIdSub, home(dst), home(base), addend);
    }

    void jump(Label target) override { as_.b(target); }

    void jump_if(const Branch& in, Label target) override {
        const Gp left = home(in.left, size_of(in.width));
        const bool tests_equality = in.condition == Condition::eq || in.condition == Condition::ne;
        if (tests_equality && in.right == Operand(0) && reach_ == Reach::near) {
            in.condition == Condition::eq ? as_.cbz(left, target) : as_.cbnz(left, target);
            return;
        }
        if (in.condition == Condition::set)
            as_.emit(Id::kIdTst, left, as_mask(in.right, left));
        else
            sum(Id::kIdSubs, Id::kIdAdds, fit(temporary, left.size()), left, in.right);
        branch(code_for(in.condition), target);
    }

    void call(Label function) override {
        as_.bl(function);
        as_.mov(home(r0), a64::x0);
    }

    void call(const void* function, const void* sixth) override {
        if (sixth) as_.mov(a64::x5, reinterpret_cast<uintptr_t>(sixth));
        as_.mov(constant, reinterpret_cast<uintptr_t>(function));
        as_.blr(constant);
        as_.mov(home(r0), a64::x0);
    }

private:
    using Gp = a64::Gp;
    using Id = a64::Inst::Id;
    using Code = a64::CondCode;
    using Pairs = std::vector<std::pair<Gp, Gp>>;

    // r1 to r5 are in the first argument registers. A function that calls nothing uses none that it would have to save.
    using Numbers = std::array<uint8_t, register_count>;
    static constexpr Numbers caller_homes{7, 0, 1, 2, 3, 4, 19, 20, 21, 22, 23};
    static constexpr Numbers leaf_homes{7, 0, 1, 2, 3, 4, 9, 10, 11, 12, 13};
    /// `constant` and `displacement` take an immediate and an offset that their instruction has no room for.
    static constexpr a64::GpX temporary = a64::x15, constant = a64::x16, displacement = a64::x17;

    static Gp fit(const Gp& reg, unsigned size) { return size == 8 ? Gp(reg.x()) : Gp(reg.w()); }
    Gp home(Reg reg, unsigned size = 8) const { return fit(a64::x(homes_[reg]), size); }

    static Code code_for(Condition condition) {
        switch (condition) {
        case Condition::eq: return Code::kEQ;
        case Condition::ne:
        case Condition::set: return Code::kNE;
        case Condition::gt: return Code::kHI;
        case Condition::ge: return Code::kHS;
        case Condition::lt: return Code::kLO;
        case Condition::le: return Code::kLS;
        case Condition::sgt: return Code::kGT;
        case Condition::sge: return Code::kGE;
        case Condition::slt: return Code::kLT;
        case Condition::sle: return Code::kLE;
        }
        std::abort();
    }

    /// In pairs, because sp stays a multiple of 16. The first is the frame record that debuggers and profilers follow.
    Pairs pairs_to_save(const Frame& frame) const {
        if (!frame.calls) return {};
        Pairs pairs{{a64::x29, a64::x30}};
        for (const Reg reg : {r6, r7, r8, r9, r10}) {
            if (!frame.used[reg]) continue;
            if (pairs.back().second == a64::xzr)
                pairs.back().second = home(reg);
            else
                pairs.emplace_back(home(reg), a64::xzr);
        }
        return pairs;
    }

    /// Offsets reach much further up than down, so the stack is addressed from its bottom.
    a64::Mem memory(Address address, unsigned size) {
        if (address.base == frame_pointer) return memory(a64::sp, reserved_ + address.offset, size);
        return memory(home(address.base), address.offset, size);
    }

    a64::Mem memory(const Gp& base, int32_t offset, unsigned size) {
        const bool fits_scaled = offset >= 0 && offset % size == 0 && offset / size < 4096;
        if (fits_scaled || asmjit::Support::isInt9(offset)) return a64::ptr(base, offset);
        move(displacement, offset);
        return a64::ptr(base, displacement);
    }

    static uint64_t bits_of(int32_t immediate, const Gp& like) { return zero_extend(int64_t{immediate}, like.size()); }

    void move(const Gp& dst, Operand src) {
        src.reg ? as_.mov(dst, home(*src.reg, dst.size())) : as_.mov(dst, bits_of(src.imm, dst));
    }

    Gp in_register(Operand src, const Gp& like) {
        if (src.reg) return home(*src.reg, like.size());
        move(fit(constant, like.size()), src);
        return fit(constant, like.size());
    }

    asmjit::Operand as_mask(Operand src, const Gp& like) {
        const uint64_t mask = bits_of(src.imm, like);
        if (!src.reg && a64::Utils::isLogicalImm(mask, 8 * like.size())) return asmjit::Imm(mask);
        return in_register(src, like);
    }

    /// An immediate has 12 bits and no sign, so a negative one takes the opposite instruction. The flags are the same.
    void sum(Id id, Id opposite, const Gp& dst, const Gp& left, Operand right) {
        const int64_t magnitude = std::abs(int64_t{right.imm});
        if (!right.reg && magnitude < 4096)
            as_.emit(right.imm < 0 ? opposite : id, dst, left, magnitude);
        else
            as_.emit(id, dst, left, in_register(right, dst));
    }

    void remainder(Id divide, const Gp& dst, Operand src) {
        const Gp divisor = in_register(src, dst), quotient = fit(temporary, dst.size());
        as_.emit(divide, quotient, dst, divisor);
        as_.msub(dst, quotient, divisor, dst);
    }

    void shift(Id id, const Gp& dst, Operand src) {
        if (src.reg)
            as_.emit(id, dst, dst, home(*src.reg, dst.size()));
        else
            as_.emit(id, dst, dst, src.imm & (8 * dst.size() - 1));
    }

    void load(Reg dst, const a64::Mem& from, unsigned size) {
        constexpr Id loads[] = {Id::kIdLdrb, Id::kIdLdrh, Id::kIdLdr, Id::kIdLdr};
        as_.emit(loads[std::countr_zero(size)], home(dst, size), from);
    }

    void reverse(Reg reg, unsigned size) {
        if (size > 1) as_.emit(size == 2 ? Id::kIdRev16 : Id::kIdRev, home(reg, size), home(reg, size));
    }

    void branch(Code code, const Label& target) {
        if (reach_ == Reach::near) {
            as_.b(code, target);
            return;
        }
        const Label untaken = as_.newLabel();
        as_.b(a64::negateCond(code), untaken);
        as_.b(target);
        as_.bind(untaken);
    }

    a64::Assembler as_;
    Reach reach_;
    Numbers homes_ = caller_homes;
    Pairs saved_;
    int32_t reserved_ = 0;  ///< The bytes between sp and r10.
};

}  // namespace

std::unique_ptr<Machine> a64_machine(Draft& draft, Reach reach) { return std::make_unique<A64>(draft, reach); }

}  // namespace weir::jit
