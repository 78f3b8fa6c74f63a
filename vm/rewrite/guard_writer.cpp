#include <utility>

#include "vm/rewrite/guards.hpp"
#include "vm/rewrite/harness.hpp"
#include "vm/verify/flows.hpp"
#include "vm/verify/step.hpp"

namespace weir {
namespace {

/// Registers for added code to work in. Any that hold something are saved at once, and put back by `give_back`.
class Borrowed {
public:
    Borrowed(Editor& editor, Snippet& code, Pc pc, RegisterSet avoided, size_t count) : code_(code) {
        const RegisterSet live = editor.live_before(pc);
        avoided |= live & ~editor.original().survey.always_set(pc);  // These cannot be saved.
        RegisterSet taken;
        while (registers_.size() < count) {
            if ((avoided | taken | only(frame_pointer)).all()) editor.unsupported(pc, "it leaves a guard no register");
            registers_.push_back(Editor::spare(live, avoided | taken));
            taken |= only(registers_.back());
        }
        code.add(editor.saving(pc, taken & live));
        restoring_ = editor.restoring(pc, taken & live);
    }

    Reg operator[](size_t index) const { return registers_[index]; }
    void give_back() { code_.add(restoring_); }

private:
    Snippet& code_;
    std::vector<Reg> registers_;
    Snippet restoring_;
};

Address& address_in(Instruction& access) {
    if (auto* load = std::get_if<Load>(&access)) return load->from;
    if (auto* store = std::get_if<Store>(&access)) return store->to;
    return std::get<Atomic>(access).at;
}

class GuardWriter {
public:
    GuardWriter(const Original& original, const Guards& guards, Ledger& ledger)
        : original_(original), guards_(guards), editor_(original), harness_(editor_, ledger) {}

    Program run() {
        for (const auto& [function, slots] : guards_.zeroed) editor_.clear_on_entry(function, slots);
        for (const auto& [call, use] : guards_.tested_calls)
            if (original_.facts.at[call].reached)
                editor_.after(call).jump_if(r0, Condition::eq, 0, harness_.stop_at(call, use));
        for (const auto& [pc, guards] : guards_.at)
            if (original_.facts.at[pc].reached) write(pc, guards);
        for (const auto& [head, repeats] : guards_.fuel) write_fuel(head, repeats);
        for (const Pc pc : editor_.reached())  // A mark counts only if nothing comes between it and its call.
            if (is_marked_read(original_.code, pc) &&
                !(editor_.before(pc).is_empty() && editor_.after(pc - 1).is_empty()))
                editor_.before(pc).set(r5, secret_read_mark);
        return harness_.finish();
    }

private:
    void write(Pc pc, const std::map<Reg, Guard>& guards) {
        if (never_passes(pc)) {
            const Guard& last = guards.rbegin()->second;
            editor_.instead_of(pc).jump(harness_.stop_at(pc, last.within || last.reach ? last.blamed : pc));
            return;
        }
        Snippet& code = editor_.before(pc);
        for (const auto& [reg, guard] : guards)
            if (guard.not_null) code.jump_if(reg, Condition::eq, 0, harness_.stop_at(pc));
        for (const auto& [reg, guard] : guards) {
            if (guard.within) write_interval(code, reg, *guard.within, harness_.stop_at(pc, guard.blamed));
            if (guard.reach) write_reach(code, pc, reg, *guard.reach, harness_.stop_at(pc, guard.blamed));
        }
        for (const auto& [reg, guard] : guards)
            if (guard.is_shifted) shift_access(pc, reg);
        if (const auto* in = std::get_if<Alu>(&original_.code[pc])) mend(pc, *in, guards);
    }

    void shift_access(Pc pc, Reg pointer) {
        Instruction access = original_.code[pc];
        const int32_t offset = std::exchange(address_in(access).offset, 0);
        editor_.before(pc).apply(AluOp::add, pointer, offset);
        editor_.instead_of(pc).add(access);
        if (!register_use(access).written[pointer]) editor_.instead_of(pc).apply(AluOp::add, pointer, -offset);
    }

    bool never_passes(Pc pc) const { return guards_.impassable.contains(pc); }

    static void write_interval(Snippet& code, Reg reg, Guard::Interval interval, Pc stop) {
        const auto low = static_cast<int32_t>(interval.low), high = static_cast<int32_t>(interval.high);
        if (low != 0) code.jump_if(reg, Condition::slt, low, stop);
        code.jump_if(reg, low >= 0 ? Condition::gt : Condition::sgt, high, stop);
    }

    void write_reach(Snippet& code, Pc pc, Reg pointer, const Guard::Reach& reach, Pc stop) {
        Borrowed work(editor_, code, pc, only(pointer), 2);
        if (reach.bounds) {
            const Reg base = work[0], offset = work[1];
            const auto shift = static_cast<int32_t>(reach.bytes.begin - reach.bounds->begin);
            const auto most = static_cast<int32_t>(reach.bounds->end - reach.bytes.end + shift);
            load_start(code, pc, base, reach.region);
            code.set(offset, pointer).apply(AluOp::sub, offset, base);
            if (shift != 0) code.apply(AluOp::add, offset, shift);
            code.jump_if(offset, Condition::gt, most, stop);
            if (reach.alignment > 1)
                code.jump_if(offset, Condition::set, reach.alignment - 1, stop)
                    .apply(AluOp::bit_and, offset, -reach.alignment);
            code.set(pointer, base).apply(AluOp::add, pointer, offset);
            if (shift != 0) code.apply(AluOp::add, pointer, -shift);
        }
        if (reach.region.is_packet()) {
            load_field(code, pc, work[0], reach.region.type == Type::packet ? "data_end" : "data");
            code.set(work[1], pointer).apply(AluOp::add, work[1], static_cast<int32_t>(reach.bytes.end));
            code.jump_if(work[1], Condition::gt, work[0], stop);
        }
        work.give_back();
    }

    void load_field(Snippet& code, Pc pc, Reg dst, std::string_view name) {
        const ContextField& field = original_.program.hook->field(name);
        harness_.load_context(code, pc, dst);
        code.load(dst, {dst, static_cast<int16_t>(field.offset)}, field.size);
    }

    void load_start(Snippet& code, Pc pc, Reg dst, const Region& region) {
        if (region.is_packet()) return load_field(code, pc, dst, region.type == Type::packet ? "data" : "data_meta");
        if (region.type == Type::stack) {
            const Address top{frame_pointer, 0};
            const Reg base = region.subject == 0 ? harness_.reach(code, pc, top, dst).base : frame_pointer;
            if (base != dst) code.set(dst, base);
        } else if (region.identity == identity_of_global(region.subject)) {
            code.point_at(dst, region.subject);
        } else {
            harness_.load(code, pc, dst, kept_result(region.identity - identity_from(0)));
        }
    }

    /// Where there is a copy of what a call last gave.
    Address kept_result(Pc call) {
        if (!results_.contains(call)) {
            Snippet& code = editor_.after(call);
            code.store(harness_.reach(code, call, results_[call] = editor_.reserve(0, 8), r5), r0);
        }
        return results_[call];
    }

    void mend(Pc pc, Alu in, const std::map<Reg, Guard>& guards) {
        std::optional<Reg> nullable, clamped;
        for (const auto& [reg, guard] : guards) {
            if (guard.stays_null) nullable = reg;
            if (guard.is_clamped) clamped = reg;
            if (guard.bias != 0) return add_with_bias(pc, in, reg, guard.bias);
        }
        if (!nullable && !clamped) return;
        Snippet& code = editor_.instead_of(pc);
        const Pc null = editor_.new_label(), done = editor_.new_label();
        if (nullable) code.jump_if(*nullable, Condition::eq, 0, null);
        Borrowed work(editor_, code, pc, register_use(in).read, clamped && clamped != in.dst ? 1 : 0);
        if (clamped == in.dst) {
            clamp(code, in.dst);
        } else if (clamped) {
            clamp(code.set(work[0], *clamped), work[0]);
            in.src = work[0];
        }
        code.add(in);
        work.give_back();
        if (nullable) code.jump(done).bind(null).set(in.dst, 0).bind(done);
    }

    void add_with_bias(Pc pc, const Alu& in, Reg index, int32_t bias) {
        editor_.before(pc).apply(AluOp::add, index, bias);
        editor_.after(pc).apply(AluOp::add, in.dst, -bias);
        if (index != in.dst) editor_.after(pc).apply(AluOp::add, index, -bias);
    }

    void clamp(Snippet& code, Reg reg) {
        for (const int32_t limit : {-max_addend, max_addend}) {
            const Pc near = editor_.new_label();
            code.jump_if(reg, limit < 0 ? Condition::sge : Condition::sle, limit, near).set(reg, limit).bind(near);
        }
    }

    /// An edge from outside fills the tank, and one from within burns a round. A jump into the middle of the loop finds
    /// what the function's entry put there.
    void write_fuel(BlockId head, uint64_t repeats) {
        const std::vector<Block>& blocks = original_.graph.blocks;
        const Pc pc = blocks[head].first;
        if (!original_.facts.at[pc].reached) return;
        const size_t function = editor_.function_at(pc);
        const Address tank = editor_.reserve(function, 8);
        editor_.on_entry(function).set(r0, static_cast<int32_t>(repeats)).store(tank, r0);

        const auto on_edge = [&](Snippet& code, BlockId from) {
            Borrowed work(editor_, code, pc, {}, 1);
            if (from < head) {
                code.set(work[0], static_cast<int32_t>(repeats));
            } else {
                code.load(work[0], tank).jump_if(work[0], Condition::lt, 1, harness_.stop_at(pc));
                code.apply(AluOp::add, work[0], -1);
            }
            code.store(tank, work[0]);
            work.give_back();
        };
        for (BlockId from = original_.graph.functions[function].entry; from <= blocks[head].loop_end; ++from) {
            const Pc last = blocks[from].last;
            const Fact& fact = original_.facts.at[last];
            const bool is_sure =
                fact.reached && !std::holds_alternative<Branch>(original_.code[last]) && !never_passes(last);
            if (blocks[from].target == head && (is_sure || fact.jumps)) on_edge(editor_.when_taken(last), from);
            if (blocks[from].next == head && (is_sure || fact.falls_through)) on_edge(editor_.after(last), from);
        }
    }

    const Original& original_;
    const Guards& guards_;
    Editor editor_;
    Harness harness_;
    std::map<Pc, Address> results_;
};

}  // namespace

Program write_guards(const Original& original, const Guards& guards, Ledger& ledger) {
    return GuardWriter(original, guards, ledger).run();
}

}  // namespace weir
