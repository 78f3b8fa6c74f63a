#include <linux/bpf.h>

#include <algorithm>

#include "tools/fuzz/generate/programs.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir::fuzz {
namespace {

/// `moved` gives each slot's new place.
template <class Moved>
void retarget(Code& code, const Moved& moved) {
    for (Pc pc = 0; pc < code.size(); ++pc) {
        if (Pc* target = target_of(code[pc])) *target = moved(*target);
        if (auto* in = std::get_if<LoadImmediate>(&code[pc]); in && in->source == LoadImmediate::Source::code)
            in->value = static_cast<Pc>(moved(callback_of(*in, pc)) - moved(pc) - 1);
    }
}

/// One of a single slot, which takes no notice of what the registers hold.
Instruction wild_instruction(Random& random, Pc code_size) {
    const auto reg = [&] { return static_cast<Reg>(random.below(register_count)); };
    const auto width = [&] { return one_of(random, {Width::w32, Width::w64}); };
    const auto operand = [&] { return random.percent(50) ? reg() : Operand(static_cast<int32_t>(random.below(9))); };
    const auto address = [&] { return Address{reg(), static_cast<int16_t>(4 * (random.below(24) - 12))}; };
    const uint8_t size = random.pick(opcodes::sizes).meaning;
    switch (random.below(12)) {
    case 0: return Load{size, reg(), address(), size < 8 && random.percent(20)};
    case 1: return Store{size, address(), operand()};
    case 2: return Atomic{random.pick(opcodes::atomics).meaning, 8, address(), reg(), true};
    case 3: return PacketLoad{1, operand().reg, static_cast<int32_t>(-random.below(2) << random.below(32))};
    case 4: return Branch{random.pick(opcodes::conditions).meaning, width(), reg(), operand(), random.below(code_size)};
    case 5: return CallHelper{random.percent(20) ? reg() : Operand(static_cast<int32_t>(random.below(200)))};
    case 6: return one_of<Instruction>(random, {Exit{}, Exit{}, CallKernel{1}, CallLocal{0}});
    case 7: return Alu{random.pick(opcodes::alu).meaning, width(), reg(), reg()};
    default: return Alu{one_of(random, {AluOp::mov, AluOp::add, AluOp::sub}), width(), reg(), operand()};
    }
}

void change_field(Slot& slot, Random& random) {
    const int step = one_of(random, {-8, -4, -1, -1, 1, 1, 4, 8});
    switch (random.below(10)) {
    case 0: slot.dst = random.below(register_count); break;
    case 1: slot.src = random.below(register_count); break;
    case 2:
    case 3: slot.offset += step; break;
    case 4:
    case 5: slot.imm = static_cast<uint32_t>(slot.imm) + step; break;
    case 6: slot.imm = static_cast<int32_t>(awkward_number(random)); break;
    case 7: slot.opcode ^= random.below(16) << 4; break;  // Another operation, condition or size.
    case 8: slot.opcode ^= one_of(random, {BPF_ALU ^ BPF_ALU64, BPF_JMP ^ BPF_JMP32}); break;
    default: slot.opcode ^= 1 << random.below(8); break;
    }
}

std::vector<Slot> changed_slots(std::vector<Slot> slots, const Code& code, Random& random) {
    const Pc at = random.below(code.size()), other = random.below(code.size());
    const auto is_single = [&](Pc pc) {
        return !std::holds_alternative<LoadImmediate>(code[pc]) && !std::holds_alternative<Filler>(code[pc]);
    };
    const unsigned choice = is_single(at) && is_single(other) ? random.below(10) : 9;
    if (choice < 2) return encode(without(code, at, 1));
    if (choice < 3) return encode(with_inserted(code, at, code[other]));
    if (choice < 4) return encode(with_inserted(code, at, wild_instruction(random, code.size())));
    change_field(slots[at], random);
    return slots;
}

}  // namespace

Code with_inserted(Code code, Pc at, const Instruction& instruction) {
    retarget(code, [&](Pc pc) { return pc + (pc > at); });
    code.insert(code.begin() + at, instruction);
    return code;
}

Code without(Code code, Pc first, Pc count) {
    retarget(code, [&](Pc pc) { return pc < first ? pc : std::max(pc, first + count) - count; });
    code.erase(code.begin() + first, code.begin() + first + count);
    return code;
}

void mutate(Specimen& specimen, Random& random) {
    specimen.seed = random.next();
    Program& program = specimen.program;
    const auto decoded = decode(program.slots);
    const Code* code = std::get_if<Code>(&decoded);
    if (!code || code->empty()) {
        program = random_program(random);
        return;
    }
    if (random.percent(2)) program.hook = random.pick(packet_hooks);
    for (;;) {
        std::vector<Slot> slots = changed_slots(program.slots, *code, random);
        if (std::holds_alternative<Malformed>(decode(slots)) && !random.percent(3)) continue;
        program.slots = std::move(slots);
        return;
    }
}

}  // namespace weir::fuzz
