#include "tools/fuzz/generate/writer.hpp"

#include <algorithm>
#include <bit>

#include "vm/isa/opcodes.hpp"
#include "vm/isa/semantics.hpp"

namespace weir::fuzz {
namespace {

/// r6 keeps the hook's argument.
constexpr RegisterSet free_registers = 0b011'1011'1111, preserved_registers = 0b011'1000'0000;
constexpr unsigned max_nesting = 2;
/// Short programs find as much, and sooner. Past this size, what is open is finished with arithmetic.
constexpr size_t ample_size = 72;

std::optional<Condition> condition_of(Comparison::Relation relation, bool swapped, bool negated) {
    for (const auto& row : opcodes::conditions)
        if (const Comparison form = comparison_of(row.meaning);
            form.relation == relation && form.swapped == swapped && form.negated == negated)
            return row.meaning;
    return std::nullopt;
}

}  // namespace

Writer::Writer(Random& random, const Hook& hook, Style style)
    : random_(random),
      hook_(hook),
      style_(&hook == &memory_hook ? Style::filter : style),
      slip_percent_(one_of(random, {0, 0, 4, 10})),
      wide_percent_(style == Style::filter ? one_of(random, {0, 0, 10, 50}) : one_of(random, {20, 50, 50, 90})) {
    const auto offer = [&](Statement statement, unsigned weight) {
        repertoire_.insert(repertoire_.end(), weight * one_of(random, {0, 0, 1, 1, 4}), statement);
    };
    repertoire_ = {&Writer::new_number, &Writer::arithmetic, &Writer::branch};
    for (const Statement common : {&Writer::arithmetic, &Writer::related_number, &Writer::branch}) offer(common, 5);
    for (const Statement usual :
         {&Writer::new_number, &Writer::access, &Writer::move_pointer, &Writer::spill, &Writer::fill})
        offer(usual, 3);
    for (const Statement rare :
         {&Writer::early_exit, &Writer::loop, &Writer::flag, &Writer::distance, &Writer::call_function})
        offer(rare, 1);
    if (random.below(400) == 0) offer(&Writer::fan_out, 5);
    if (has_direct_access()) offer(&Writer::check_packet, 3);
    if (style_ == Style::stateful)
        for (const Statement stateful :
             {&Writer::any_helper, &Writer::look_up, &Writer::look_up, &Writer::move_packet, &Writer::take_reference,
              &Writer::print, &Writer::call_back, &Writer::context_field})
            offer(stateful, 1);

    const unsigned layout = random.below(20);
    spills_at_ = layout < 10 ? -8 * spill_slots : -8 * spill_slots - array_size;
    array_at_ = layout == 0 ? -stack_size : layout < 10 ? spills_at_ - array_size : -array_size;
    code_.reserve(128);
}

Code Writer::run() {
    move(r6, r1);
    if (&hook_ == &memory_hook) belief(r1) = {Belief::buffer, generated_memory_size};
    new_number();
    statements(9);
    finish_function();
    while (next_callee_ < callees_.size()) write_function(next_callee_++);
    return std::move(code_);
}

void Writer::Beliefs::join(const Beliefs& other) {
    const auto both = [](const Belief& a, const Belief& b) -> Belief {
        if (a.sort != b.sort || (a.sort == Belief::buffer && a.room + a.before != b.room + b.before)) return {};
        return {a.sort,
                a.sort == Belief::number ? std::max(a.room, b.room) : std::min(a.room, b.room),
                std::min(a.before, b.before),
                std::min(a.alignment, b.alignment),
                a.readable && b.readable,
                a.writable && b.writable};
    };
    std::ranges::transform(registers, other.registers, registers.begin(), both);
    std::ranges::transform(spills, other.spills, spills.begin(), both);
    array_is_written &= other.array_is_written;
}

Pc Writer::emit(const Instruction& instruction) {
    code_.push_back(instruction);
    return code_.size() - 1;
}

void Writer::move(Reg dst, Operand src) {
    if (src.reg != dst) emit(Alu{AluOp::mov, Width::w64, dst, src});
    belief(dst) = src.reg ? belief(*src.reg) : Belief{Belief::number, src.imm >= 0 ? src.imm : Belief::unbounded};
}

void Writer::load_immediate(Reg dst, uint64_t value, LoadImmediate::Source source) {
    emit(LoadImmediate{dst, value, source});
    emit(Filler{});
    belief(dst) = {source == LoadImmediate::Source::number ? Belief::number : Belief::nothing};
}

std::optional<Reg> Writer::choose(RegisterSet among) {
    if (among.none()) return std::nullopt;
    unsigned long bits = among.to_ulong();
    for (unsigned skipped = random_.below(among.count()); skipped > 0; --skipped) bits &= bits - 1;
    const auto reg = static_cast<Reg>(std::countr_zero(bits));
    in_use_.set(reg);
    return reg;
}

std::optional<Reg> Writer::find(unsigned sorts, int least_room) {
    RegisterSet found;
    for (unsigned reg = 0; reg < register_count; ++reg)
        found[reg] = (beliefs_.registers[reg].sort & sorts) && beliefs_.registers[reg].room >= least_room;
    return choose(found);
}

/// A register to overwrite, and mostly one that holds nothing.
Reg Writer::spare() {
    const RegisterSet allowed = free_registers & ~(in_use_ | kept_ | pinned_);
    RegisterSet empty;
    for (unsigned reg = 0; reg < register_count; ++reg)
        empty[reg] = allowed[reg] && beliefs_.registers[reg].sort == Belief::nothing;
    return choose(empty.any() && random_.percent(70) ? empty : allowed).value_or(r0);
}

/// A register that lasts through calls and other statements, until the caller unpins it.
std::optional<Reg> Writer::pin() {
    const std::optional<Reg> reg = choose(preserved_registers & ~(in_use_ | kept_ | pinned_));
    if (reg) pinned_.set(*reg);
    return reg;
}

void Writer::statements(unsigned most) {
    ++nesting_;
    for (unsigned count = random_.between(1, most); count > 0; --count) {
        in_use_.reset();
        nesting_ > max_nesting + 1 || code_.size() > ample_size ? arithmetic() : (this->*random_.pick(repertoire_))();
    }
    in_use_.reset();
    --nesting_;
}

void Writer::finish_function() {
    if (belief(r0).sort != Belief::number && !slips()) move(r0, 1);
    for (const Reg reg : {r1, r2, r3, r4, r5, r7, r8, r9}) {
        // Reading a pointer keeps it live, so that what is known of it lasts to be checked.
        if (belief(reg).sort == Belief::number)
            emit(Alu{one_of(random_, {AluOp::add, AluOp::bit_xor}), width(), r0, reg});
        else if (belief(reg).sort != Belief::nothing && random_.percent(50))
            emit(Alu{AluOp::mov, Width::w64, reg, reg});
    }
    if (style_ == Style::stateful && random_.percent(50)) {
        // Only the low half is the verdict.
        move(r1, r0);
        emit(Alu{AluOp::rsh, Width::w64, r1, 32});
        add(r0, r1);
    }
    if (hook_.max_verdict != UINT64_MAX) emit(Alu{AluOp::bit_and, Width::w64, r0, slipped(hook_.max_verdict)});
    emit(Exit{});
}

/// Ends the function, on a path of its own.
void Writer::leave() {
    const Beliefs before = beliefs_;
    std::for_each(debts_.rbegin(), debts_.rend(), [&](const Debt& debt) { give_back(debt); });
    move(r0, static_cast<int32_t>(random_.below(3)));
    emit(Exit{});
    beliefs_ = before;
}

/// Goes on only if the branch would be taken. There are four ways to spell that.
void Writer::guard(Branch must_hold) {
    const Comparison form = comparison_of(must_hold.condition);
    const auto mirrored = condition_of(form.relation, !form.swapped, form.negated);
    if (mirrored && must_hold.right.reg && random_.percent(50))
        must_hold = {*mirrored, must_hold.width, *must_hold.right.reg, must_hold.left};
    const Comparison spelt = comparison_of(must_hold.condition);
    const auto opposite = condition_of(spelt.relation, spelt.swapped, !spelt.negated);
    const bool jumps_to_leave = opposite && random_.percent(40);
    if (jumps_to_leave) {
        emit(Branch{*opposite, must_hold.width, must_hold.left, must_hold.right, static_cast<Pc>(code_.size() + 2)});
    }
    const Pc onwards = jumps_to_leave ? emit(Jump{0, random_.percent(10)}) : emit(must_hold);
    leave();
    land(onwards);
}

void Writer::unless(const Branch& skip, const Body& body) {
    const Pc jump = emit(skip);
    const Beliefs skipped = beliefs_;
    body();
    land(jump);
    beliefs_.join(skipped);
}

void Writer::branch() {
    const Branch condition = random_.percent(20) ? pointer_test() : test();
    if (random_.percent(60)) return unless(condition, [&] { statements(3); });
    const Pc to_second = emit(condition);
    Beliefs other = beliefs_;
    statements(2);
    const Pc to_end = emit(Jump{});
    land(to_second);
    std::swap(beliefs_, other);
    statements(2);
    land(to_end);
    beliefs_.join(other);
}

void Writer::early_exit() { guard(test()); }

void Writer::loop() {
    const Reg start = small_number(random_.below(3));
    const std::optional<Reg> counter = pin();
    if (!counter) return;
    const int rounds = random_.percent(99) ? random_.between(3, 6) : random_.between(60, 140);
    const bool counts_down = random_.percent(30);
    counts_down ? move(*counter, rounds) : move(*counter, random_.percent(50) ? Operand(start) : 0);
    belief(*counter).room = rounds;

    const RegisterSet kept_outside = kept_;
    for (const Reg reg : {r7, r8, r9}) kept_[reg] = belief(reg).sort != Belief::nothing;
    for (const Reg reg : {r0, r1, r2, r3, r4, r5}) belief(reg) = {};
    const Pc head = code_.size();
    statements(3);
    emit(Alu{counts_down ? AluOp::sub : AluOp::add, width(), *counter, slips() ? 0 : 1});
    using enum Condition;
    emit(counts_down ? Branch{one_of(random_, {ne, gt, sgt}), width(), *counter, 0, head}
                     : Branch{one_of(random_, {ne, lt, slt}), width(), *counter, rounds, head});
    kept_ = kept_outside;
    pinned_.reset(*counter);
}

/// A proof that needs two branches to be seen as going together.
void Writer::flag() {
    const Reg base = pointer_with_room(), index = changeable_number(), is_small = spare();
    const int32_t yes = random_.between(1, 2), no = random_.percent(50) ? 0 : 3;
    move(is_small, no);
    unless({Condition::ge, Width::w64, index, slipped(belief(base).room)}, [&] { move(is_small, yes); });
    if (random_.percent(50)) unless(test(), [&] { new_number(); });
    if (belief(base).sort == Belief::nothing || belief(is_small).sort != Belief::number) return;
    unless({Condition::ne, width(), is_small, yes}, [&] {
        add(index, base);
        emit(Load{1, index, {index, 0}});
        belief(index) = {Belief::number};
    });
}

/// More kinds of path than the verifier keeps apart.
void Writer::fan_out() {
    const Reg bits = number();
    for (int bit = 0; bit < 7; ++bit) {
        const Address slot{frame_pointer, static_cast<int16_t>(-64 - 8 * bit)};
        emit(Store{8, slot, 0});
        unless({Condition::set, Width::w64, bits, 1 << bit}, [&] { emit(Store{8, slot, frame_pointer}); });
    }
    unless({Condition::eq, Width::w64, frame_pointer, frame_pointer}, [&] {
        for (int bit = 0; bit < 7; ++bit) emit(Load{8, bits, {frame_pointer, static_cast<int16_t>(-64 - 8 * bit)}});
    });
}

}  // namespace weir::fuzz
