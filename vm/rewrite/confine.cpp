#include "vm/rewrite/confine.hpp"

#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/helper.hpp"
#include "vm/rewrite/needed_bytes.hpp"
#include "vm/rewrite/packet_gate.hpp"
#include "vm/verify/arithmetic.hpp"
#include "vm/verify/flows.hpp"

namespace weir {
namespace {

/// The number that stands for `data`. It is not 0, since programs compare their pointers with null.
constexpr int32_t data_stand_in = 1 << 20;

class Confiner {
public:
    Confiner(const Original& original, const Confinement& confinement, Ledger& ledger)
        : original_(original),
          survey_(original.survey),
          hook_(*original.program.hook),
          confinement_(confinement),
          editor_(original),
          harness_(editor_, ledger),
          gate_(editor_, harness_, confinement.guarded),
          uses_offsets_(confinement.guarded != 0 || (confinement.hardened && computes_with_packet_pointers())) {}

    Program run() {
        for (const Pc pc : editor_.reached()) std::visit([&](const auto& in) { rewrite(pc, in); }, original_.code[pc]);
        gate_.finish();
        return harness_.finish();
    }

private:
    /// A hardening kernel lets a pointer into the packet be copied, and moved by an immediate.
    bool computes_with_packet_pointers() const {
        return std::ranges::any_of(editor_.reached(), [&](Pc pc) {
            const auto* in = std::get_if<Alu>(&original_.code[pc]);
            if (!in || !in->src.reg || (in->op == AluOp::mov && in->width == Width::w64)) return false;
            return std::ranges::any_of(survey_.values(pc, in->dst), &Value::is_of_packet) ||
                   std::ranges::any_of(survey_.values(pc, *in->src.reg), &Value::is_of_packet);
        });
    }

    /// The pointer into the packet that is now an offset, or null if the register holds none.
    const Value* offset_in(Pc pc, Reg reg) const {
        if (!uses_offsets_ || std::ranges::none_of(survey_.values(pc, reg), &Value::is_in_packet)) return nullptr;
        const Value* pointer = survey_.value(pc, reg);
        if (!pointer) editor_.unsupported(pc, "it touches the packet on one path, and something else on another");
        if (survey_.lock(pc))
            editor_.unsupported(pc, "under this policy that takes a helper, and a lock is held",
                                "do it before locking");
        return pointer;
    }

    /// Sets r2 to the offset that an address stands for, and returns what is known of it.
    static Number find_offset(Snippet& code, const Value& pointer, Address address) {
        code.set(r2, address.base).apply(AluOp::add, r2, address.offset - data_stand_in);
        return arithmetic::add(pointer.number, Number::exactly(int64_t{address.offset}));
    }

    void rewrite(Pc, const auto&) {}

    void rewrite(Pc pc, const Load& in) {
        if (original_.facts.at[pc].place.type == Type::context) return rewrite_context_load(pc, in);
        const Value* pointer = offset_in(pc, in.from.base);
        if (!pointer) return;
        const RegisterSet kept = editor_.live_after(pc) & call_registers & ~only(in.dst);
        const Address word = editor_.scratch(pc, "word");
        editor_.before(pc).add(editor_.saving(pc, kept));
        Snippet& code = editor_.instead_of(pc);
        gate_.read(code, pc, find_offset(code, *pointer, in.from), word, in.size);
        code.jump_if(r0, Condition::ne, 0, harness_.stop_at(pc));  // A capture's snap length has cut the bytes off.
        code.add(editor_.restoring(pc, kept)).add(Load{in.size, in.dst, word, in.sign_extend});
    }

    void rewrite_context_load(Pc pc, const Load& in) {
        using Kind = ContextField::Kind;
        const Kind kind = uses_offsets_ ? hook_.field_at(in.from.offset, in.size)->kind : Kind::number;
        if (kind == Kind::data || kind == Kind::data_meta) editor_.instead_of(pc).set(in.dst, data_stand_in);
        if (kind != Kind::data_end) return;
        const Pc near = editor_.new_label();
        Snippet& code = editor_.instead_of(pc);
        gate_.load_length(code, pc, in.dst);
        code.jump_if(in.dst, Condition::le, max_direct_bytes, near).set(in.dst, max_direct_bytes);
        code.bind(near).apply(AluOp::add, in.dst, data_stand_in);
    }

    void rewrite(Pc pc, const Store& in) {
        const Value* pointer = offset_in(pc, in.to.base);
        if (!pointer) return;
        const RegisterSet kept = editor_.live_after(pc) & call_registers;
        const Address word = editor_.scratch(pc, "outgoing word");
        editor_.before(pc).store(word, in.src).add(editor_.saving(pc, kept));
        Snippet& code = editor_.instead_of(pc);
        find_offset(code, *pointer, in.to);
        gate_.write(code, pc, word, in.size);
        code.jump_if(r0, Condition::ne, 0, harness_.stop_at(pc)).add(editor_.restoring(pc, kept));
    }

    /// A short packet ends the run with 0, which at tc would skip the programs that follow.
    void rewrite(Pc pc, const PacketLoad& in) {
        const Address word = editor_.scratch(pc, "word");
        const Pc too_short = editor_.new_label();
        const Number index = in.index ? survey_.value(pc, *in.index)->number : Number::exactly(0);
        Snippet& code = editor_.instead_of(pc).set(r2, in.index ? Operand(*in.index) : 0);
        code.add(Alu{AluOp::add, Width::w32, r2, in.offset});
        gate_.try_to_read(code, pc, arithmetic::apply(AluOp::add, 32, index, Number::exactly(int64_t{in.offset})), word,
                          in.size);
        code.jump_if(r0, Condition::ne, 0, too_short).load(r0, word, in.size);
        if (in.size > 1) code.add(ByteSwap{ByteSwap::Order::big, in.size, r0});

        const Action action = std::ranges::find(hook_.verdicts, 0U, &Hook::Verdict::value)->action;
        editor_.aside(pc).bind(too_short).exit_with(action & confinement_.actions & drops ? 0 : hook_.neutral_verdict);
    }

    void rewrite(Pc pc, const CallHelper& in) {
        const Helper& helper = *helper_called(in);
        if (uses_offsets_ && helper.number == BPF_FUNC_xdp_adjust_meta)
            editor_.unsupported(pc, "under this policy a packet has no metadata");
        if (helper.traits & Helper::moves_packet) gate_.follow(pc, helper);
        if (helper.number == BPF_FUNC_perf_event_output) guard_appended_packet(pc);
        for (uint8_t reg = r1; const Helper::Argument argument : helper.arguments) copy_out(pc, Reg{reg++}, argument);
        if (is_marked_read(original_.code, pc)) {
            // The program's own mark may be dead code, which is left out.
            editor_.before(pc).set(r5, secret_read_mark);
        } else if (is_packet_read(in) && confinement_.guarded != 0) {
            if (!needed_) needed_.emplace(original_);
            const std::optional<uint64_t> size = survey_.constant(pc, r4);
            gate_.guard(editor_.before(pc), pc, arithmetic::truncate(survey_.value(pc, r2)->number, 32),
                        size ? std::optional(needed_->of_read(pc, *size)) : std::nullopt);
        }
    }

    /// The upper half of its flags asks for that much of the packet after the event.
    void guard_appended_packet(Pc pc) {
        if (confinement_.guarded == 0 || !(survey_.value(pc, r3)->number.bits.possible() & BPF_F_CTXLEN_MASK)) return;
        const RegisterSet kept = only(r2) | only(r4) | only(r5);
        Snippet& code = editor_.before(pc).add(editor_.saving(pc, kept));
        const Pc none = editor_.new_label();
        code.set(r4, r3).apply(AluOp::rsh, r4, 32).apply(AluOp::bit_and, r4, int32_t{BPF_F_CTXLEN_MASK >> 32});
        gate_.guard(code.jump_if(r4, Condition::eq, 0, none).set(r2, 0), pc, Number::exactly(0), std::nullopt);
        code.bind(none).add(editor_.restoring(pc, kept));
    }

    /// Gives a helper a copy on the stack, in place of a buffer in the packet.
    void copy_out(Pc pc, Reg reg, Helper::Argument argument) {
        const auto touch = std::ranges::find(survey_.touches(pc), reg, &Touch::through);
        const Value* pointer = touch == survey_.touches(pc).end() ? nullptr : offset_in(pc, reg);
        if (!pointer) return;
        const int64_t size = touch->extent.end - signed_high(pointer->number);
        if (size <= 0 || (argument != Helper::Argument::key && argument != Helper::Argument::value &&
                          !survey_.constant(pc, static_cast<Reg>(reg + 1))))
            editor_.unsupported(pc, "under this policy a helper can have only a fixed number of the packet's bytes");

        const RegisterSet kept = editor_.live_before(pc) & call_registers & ~only(reg);
        const Address copy = editor_.scratch(pc, "argument " + std::to_string(reg), size);
        Snippet& code = editor_.before(pc).add(editor_.saving(pc, kept));
        gate_.read(code, pc, find_offset(code, *pointer, {reg, 0}), copy, size);
        code.jump_if(r0, Condition::ne, 0, harness_.stop_at(pc)).add(editor_.restoring(pc, kept)).point_at(reg, copy);
    }

    /// A socket filter's other verdicts are lengths, which one that may drop may choose.
    void rewrite(Pc pc, const Exit&) {
        const bool chooses_length = hook_.bit == at_socket && confinement_.actions & drops;
        if (editor_.function_at(pc) != 0 || hook_.unnamed_verdicts != observes || chooses_length) return;
        const std::optional<uint32_t> constant = survey_.constant(pc, r0);
        if (constant == hook_.neutral_verdict) return;
        Snippet code;
        for (const Hook::Verdict& verdict : hook_.verdicts) {
            if (verdict.action == observes) continue;
            if (constant == verdict.value) return;
            const Pc other = editor_.new_label();
            code.add(Branch{Condition::ne, Width::w32, r0, static_cast<int32_t>(verdict.value), other});
            code.exit_with(verdict.value).bind(other);
        }
        editor_.instead_of(pc).add(constant ? Snippet() : code).exit_with(hook_.neutral_verdict);
    }

    Original original_;
    const Survey& survey_;
    const Hook& hook_;
    const Confinement& confinement_;
    Editor editor_;
    Harness harness_;
    PacketGate gate_;
    std::optional<NeededBytes> needed_;
    bool uses_offsets_;
};

}  // namespace

Program confine(const Surveyed& program, const Confinement& confinement, Ledger& ledger) {
    return Confiner(Original::of(program), confinement, ledger).run();
}

}  // namespace weir
