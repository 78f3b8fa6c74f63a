#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/writer.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::fuzz {

/// Often next to one that was used lately, so that a comparison cuts a range near its end.
int32_t Writer::immediate() {
    if (random_.percent(35)) {
        const uint32_t recent = random_.pick(recent_immediates_);
        return static_cast<int32_t>(recent + random_.below(5) - 2);
    }
    const auto value = static_cast<int32_t>(random_.percent(40) ? random_.below(9) : awkward_number(random_));
    return recent_immediates_[random_.below(recent_immediates_.size())] = value;
}

Reg Writer::number() {
    const std::optional<Reg> known = find(slips() && slips() ? ~0U : unsigned{Belief::number});
    return known ? *known : input();
}

Reg Writer::changeable_number() {
    const Reg reg = number();
    if (!pinned_[reg]) return reg;
    const Reg copy = spare();
    move(copy, reg);
    return copy;
}

/// From 0 to `most`.
Reg Writer::small_number(int most) {
    const Reg reg = changeable_number();
    if (belief(reg).room <= most) return reg;
    const int32_t limit = slipped(most);
    switch (random_.below(8)) {
    case 0: emit(Alu{AluOp::mod, width(), reg, limit + 1}); break;
    case 1: guard({Condition::le, Width::w64, reg, limit}); break;
    case 2:
        if (!slips()) emit(Alu{AluOp::mov, Width::w32, reg, reg});
        guard({Condition::lt, Width::w32, reg, limit + 1});
        break;
    case 3:
        emit(Alu{AluOp::movsx8, Width::w64, reg, reg});
        guard({Condition::sle, width(), reg, limit});
        if (!slips()) guard({Condition::sge, width(), reg, 0});
        break;
    default: emit(Alu{AluOp::bit_and, width(), reg, limit});
    }
    belief(reg).room = most;
    return reg;
}

/// A number that the verifier cannot know.
Reg Writer::input() {
    const bool can_lose_arguments = (in_use_ & argument_registers).none() && !in_use_[r0] && debts_.empty();
    if (hook_.has_packet_loads && can_lose_arguments && next_callee_ == 0 &&
        random_.percent(has_direct_access() ? 30 : 90))
        return packet_load();
    if (has_direct_access() && random_.percent(70)) {
        const Reg data = context_pointer(Belief::packet);
        if (belief(data).room < 1) check_room(data, random_.between(8, 14));
        return load_through(data);
    }
    if (style_ == Style::stateful) return load_through(global_pointer(variables_map));
    const Reg reg = spare();
    const uint8_t size = &hook_ == &memory_hook ? random_.pick(opcodes::sizes).meaning : 4;
    emit(Load{
        size, reg, {r6, static_cast<int16_t>(&hook_ == &memory_hook ? random_.below(generated_memory_size - 7) : 0)}});
    belief(reg) = {Belief::number};
    return reg;
}

Reg Writer::packet_load() {
    PacketLoad in{one_of<uint8_t>(random_, {1, 2, 4})};
    in.offset = random_.below(one_of(random_, {14, 14, 14, 26, 26, 140}));
    if (random_.percent(25)) in.index = find(Belief::number);
    if (in.index && !pinned_[*in.index] && random_.percent(90))
        emit(Alu{AluOp::bit_and, width(), *in.index, static_cast<int32_t>(random_.below(64))});
    emit(in);
    for (const Reg lost : {r1, r2, r3, r4, r5}) belief(lost) = {};
    belief(r0) = {Belief::number};
    const Reg reg = spare();
    move(reg, r0);
    return reg;
}

Branch Writer::test() {
    return {random_.pick(opcodes::conditions).meaning, width(), number(),
            random_.percent(35) ? Operand(number()) : immediate()};
}

/// Often a narrow range round an awkward number, since runs then reach both of its ends.
void Writer::new_number() {
    if (random_.percent(20)) {
        const Reg constant = spare();
        return random_.percent(wide_percent_) ? load_immediate(constant, awkward_number(random_))
                                              : move(constant, immediate() & INT32_MAX);
    }
    const Reg reg = input();
    if (random_.percent(45)) return;
    const int32_t mask = one_of(random_, {1, 3, 3, 7, 7, 6, 15});
    emit(Alu{AluOp::bit_and, width(), reg, mask});
    belief(reg).room = mask;
    if (random_.percent(40)) return;
    belief(reg).room = Belief::unbounded;
    if (!random_.percent(wide_percent_ / 2)) {
        emit(Alu{AluOp::add, width(), reg, immediate()});
        return;
    }
    const Reg base = spare();
    load_immediate(base, awkward_number(random_));
    add(reg, base);
}

void Writer::arithmetic() {
    const Reg dst = changeable_number();
    belief(dst) = {Belief::number};
    if (random_.percent(6)) {
        emit(ByteSwap{random_.pick(opcodes::swaps).meaning, one_of<uint8_t>(random_, {2, 4, 8}), dst});
        return;
    }
    const AluOp op = random_.pick(opcodes::alu).meaning;
    const bool takes_register = opcodes::extends_sign(op) || random_.percent(50);
    emit(Alu{op, op == AluOp::movsx32 ? Width::w64 : width(), dst,
             op == AluOp::neg ? 0
             : takes_register ? Operand(number())
                              : immediate()});
}

/// One that the verifier may tie to another.
void Writer::related_number() {
    const Reg original = changeable_number(), reg = random_.percent(70) ? spare() : original;
    if (reg != original) emit(Alu{AluOp::mov, width(), reg, original});
    belief(reg) = {Belief::number};
    switch (random_.below(7)) {
    case 0: emit(Alu{AluOp::add, width(), reg, immediate()}); break;
    case 1: emit(Alu{AluOp::sub, width(), reg, immediate()}); break;
    case 2: emit(Alu{AluOp::lsh, width(), reg, one_of(random_, {1, 1, 2, 3, 8, 16})}); break;
    case 3: emit(Alu{AluOp::bit_and, width(), reg, one_of(random_, {-1, 7, 0xff, 0xffff, INT32_MAX})}); break;
    case 4:
        emit(Alu{AluOp::lsh, Width::w64, reg, 32});
        emit(Alu{one_of(random_, {AluOp::rsh, AluOp::arsh}), Width::w64, reg, 32});
        break;
    default: belief(reg) = belief(original);
    }
    // What a branch tells of one is passed to the other.
    if (random_.percent(40))
        unless({random_.pick(opcodes::conditions).meaning, width(), one_of(random_, {reg, original}), immediate()},
               [&] { statements(1); });
}

}  // namespace weir::fuzz
