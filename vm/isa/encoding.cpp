#include "vm/isa/encoding.hpp"

#include <fmt/core.h>

#include "vm/base/error.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir {
namespace {

using opcodes::row_of;

// The parts of an opcode (RFC 9669 section 3.3).
constexpr uint8_t class_bits = 0x07, ld = 0, ldx = 1, st = 2, stx = 3, alu32 = 4, jmp = 5, jmp32 = 6, alu64 = 7;
constexpr uint8_t operation_bits = 0xf0, from_register = 0x08, jump = 0x00, swap_code = 0xd0, call = 0x80, leave = 0x90;
constexpr uint8_t size_bits = 0x18, mode_bits = 0xe0;
constexpr uint8_t absolute = 0x20, indirect = 0x40, memory = 0x60, signed_memory = 0x80, atomic_mode = 0xc0;
constexpr uint8_t wide_load = 0x18, fetch_flag = 0x01, local_call = 1, kernel_call = 2;

class Encoder {
public:
    explicit Encoder(Pc pc) : pc_(pc) {}

    Slot operator()(const Alu& in) const {
        const auto& row = row_of(opcodes::alu, in.op);
        return with_operand(slot((in.width == Width::w64 ? alu64 : alu32) | row.code, in.dst, 0, row.offset), in.src);
    }
    Slot operator()(const ByteSwap& in) const {
        return slot(row_of(opcodes::swaps, in.order).code, in.dst, 0, 0, in.size * 8);
    }
    Slot operator()(const LoadImmediate& in) const {
        return slot(wide_load, in.dst, row_of(opcodes::immediates, in.source).code, 0, in.value);
    }
    Slot operator()(const Filler&) const { return {}; }
    Slot operator()(const Load& in) const {
        return slot(ldx | (in.sign_extend ? signed_memory : memory) | size(in.size), in.dst, in.from.base,
                    in.from.offset);
    }
    Slot operator()(const Store& in) const {
        return slot((in.src.reg ? stx : st) | memory | size(in.size), in.to.base, in.src.reg.value_or(r0), in.to.offset,
                    in.src.imm);
    }
    Slot operator()(const Atomic& in) const {
        return slot(size(in.size) | stx | atomic_mode, in.at.base, in.src, in.at.offset,
                    row_of(opcodes::atomics, in.op).code | (in.fetch ? fetch_flag : 0));
    }
    Slot operator()(const PacketLoad& in) const {
        return slot(size(in.size) | ld | (in.index ? indirect : absolute), 0, in.index.value_or(r0), 0, in.offset);
    }
    Slot operator()(const Jump& in) const {
        return in.far ? slot(jmp32, 0, 0, 0, distance(in.target)) : slot(jmp, 0, 0, distance(in.target));
    }
    Slot operator()(const Branch& in) const {
        const unsigned opcode = (in.width == Width::w64 ? jmp : jmp32) | row_of(opcodes::conditions, in.condition).code;
        return with_operand(slot(opcode, in.left, 0, distance(in.target)), in.right);
    }
    Slot operator()(const CallHelper& in) const {
        return slot(jmp | call | (in.number.reg ? from_register : 0), in.number.reg.value_or(r0), 0, 0, in.number.imm);
    }
    Slot operator()(const CallKernel& in) const { return slot(jmp | call, 0, kernel_call, 0, in.btf_id); }
    Slot operator()(const CallLocal& in) const { return slot(jmp | call, 0, local_call, 0, distance(in.target)); }
    Slot operator()(const Exit&) const { return slot(jmp | leave); }

private:
    static Slot slot(unsigned opcode, uint8_t dst = 0, uint8_t src = 0, int16_t offset = 0, int32_t imm = 0) {
        return {static_cast<uint8_t>(opcode), dst, src, offset, imm};
    }
    static Slot with_operand(Slot base, Operand operand) {
        return slot(base.opcode | (operand.reg ? from_register : 0), base.dst, operand.reg.value_or(r0), base.offset,
                    operand.imm);
    }
    static unsigned size(uint8_t bytes) { return row_of(opcodes::sizes, bytes).code; }
    int32_t distance(Pc target) const { return static_cast<int32_t>(target - pc_ - 1); }

    Pc pc_;
};

/// Reads the fields that an instruction uses. Encoding the result again shows whether any other field was set.
class Decoder {
public:
    Decoder(std::span<const Slot> slots, Pc pc) : slots_(slots), pc_(pc), slot_(slots[pc]) {}

    Instruction decode() const {
        const Instruction instruction = by_class();
        const Slot clean = std::visit(Encoder(pc_), instruction);
        if (clean.opcode != slot_.opcode) unknown();
        if (clean.dst != slot_.dst) reserved("destination register", slot_.dst);
        if (clean.src != slot_.src) reserved("source register", slot_.src);
        if (clean.offset != slot_.offset) reserved("offset", slot_.offset);
        if (clean.imm != slot_.imm) reserved("immediate", slot_.imm);
        return instruction;
    }

private:
    Instruction by_class() const {
        switch (slot_.opcode & class_bits) {
        case alu32: return arithmetic(Width::w32);
        case alu64: return arithmetic(Width::w64);
        case jmp32: return control(Width::w32);
        case jmp: return control(Width::w64);
        case ld: return slot_.opcode == wide_load ? Instruction(wide()) : packet_load();
        case ldx: return memory_load();
        case st: return Store{size(), {dst(), slot_.offset}, slot_.imm};
        default:
            return mode() == atomic_mode ? Instruction(atomic_access()) : Store{size(), {dst(), slot_.offset}, src()};
        }
    }

    Instruction arithmetic(Width width) const {
        if (operation() == swap_code) {
            if (slot_.imm != 16 && slot_.imm != 32 && slot_.imm != 64) fail("a byte swap takes 16, 32 or 64 bits");
            return ByteSwap{meaning(opcodes::swaps, slot_.opcode), static_cast<uint8_t>(slot_.imm / 8), dst()};
        }
        AluOp op = meaning(opcodes::alu, operation());
        for (const auto& row : opcodes::alu) {
            if (row.code != operation() || row.offset != slot_.offset) continue;
            const bool exists =
                !opcodes::extends_sign(row.meaning) || (operand().reg && row.offset < (width == Width::w64 ? 64 : 32));
            if (exists) op = row.meaning;
        }
        return Alu{op, width, dst(), op == AluOp::neg ? Operand(0) : operand()};
    }

    Instruction control(Width width) const {
        switch (operation()) {
        case jump: return width == Width::w32 ? Jump{target(slot_.imm), true} : Jump{target(slot_.offset)};
        case leave: return Exit{};
        case call:
            if (slot_.opcode & from_register) return CallHelper{dst()};
            if (slot_.src == local_call) return CallLocal{target(slot_.imm)};
            return slot_.src == kernel_call ? Instruction(CallKernel{slot_.imm}) : CallHelper{slot_.imm};
        default:
            return Branch{meaning(opcodes::conditions, operation()), width, dst(), operand(), target(slot_.offset)};
        }
    }

    LoadImmediate wide() const {
        if (pc_ + 1 == slots_.size() || slots_[pc_ + 1] != Slot{.imm = slots_[pc_ + 1].imm})
            fail("a 64-bit load needs a second slot that holds only its upper half");
        if (slot_.src >= std::size(opcodes::immediates)) reserved("source register", slot_.src);
        if (meaning(opcodes::immediates, slot_.src) == LoadImmediate::Source::code) target(slot_.imm);
        const uint64_t value = static_cast<uint64_t>(slots_[pc_ + 1].imm) << 32 | static_cast<uint32_t>(slot_.imm);
        return {dst(), value, meaning(opcodes::immediates, slot_.src)};
    }

    PacketLoad packet_load() const {
        if (size() == 8) unknown();
        return {size(), mode() == indirect ? std::optional(src()) : std::nullopt, slot_.imm};
    }

    Load memory_load() const { return {size(), dst(), {src(), slot_.offset}, mode() == signed_memory && size() < 8}; }

    Atomic atomic_access() const {
        if (size() < 4) unknown();
        const bool fetch = slot_.imm & fetch_flag;
        for (const auto& row : opcodes::atomics)
            if (row.code == (slot_.imm & ~fetch_flag) && (fetch || !opcodes::always_fetches(row.meaning)))
                return {row.meaning, size(), {dst(), slot_.offset}, src(), fetch};
        fail(fmt::format("there is no atomic operation {:#x}", slot_.imm));
    }

    uint8_t operation() const { return slot_.opcode & operation_bits; }
    uint8_t mode() const { return slot_.opcode & mode_bits; }
    uint8_t size() const { return meaning(opcodes::sizes, slot_.opcode & size_bits); }
    Reg dst() const { return reg(slot_.dst); }
    Reg src() const { return reg(slot_.src); }
    Operand operand() const { return slot_.opcode & from_register ? Operand(src()) : Operand(slot_.imm); }

    Reg reg(uint8_t number) const {
        if (number >= register_count) fail(fmt::format("there is no register r{}", number));
        return static_cast<Reg>(number);
    }

    Pc target(int32_t distance) const {
        const int64_t to = int64_t{pc_} + 1 + distance;
        if (to < 0 || to >= std::ssize(slots_)) fail(fmt::format("its target, {}, is outside the program", to));
        if (to > 0 && slots_[to - 1].opcode == wide_load) fail("its target is the middle of a 64-bit load");
        return to;
    }

    template <class Meaning, size_t n>
    Meaning meaning(const opcodes::Row<Meaning> (&table)[n], uint8_t code) const {
        for (const auto& row : table)
            if (row.code == code) return row.meaning;
        unknown();
    }

    [[noreturn]] void unknown() const { fail(fmt::format("there is no opcode {:#04x}", slot_.opcode)); }
    [[noreturn]] void reserved(std::string_view field, int value) const {
        fail(fmt::format("opcode {:#04x} does not take {} in its {} field", slot_.opcode, value, field));
    }
    [[noreturn]] void fail(std::string cause) const { throw Malformed{pc_, std::move(cause)}; }

    std::span<const Slot> slots_;
    Pc pc_;
    Slot slot_;
};

}  // namespace

std::vector<Slot> slots_from(Bytes bytes, std::string_view file) {
    if (bytes.size() % sizeof(Slot) != 0)
        throw Error(file, fmt::format("its {} bytes are not a whole number of 8-byte instructions", bytes.size()));
    std::vector<Slot> slots;
    for (size_t at = 0; at < bytes.size(); at += sizeof(Slot))
        slots.push_back(std::bit_cast<Slot>(load<uint64_t>(&bytes[at])));
    return slots;
}

std::variant<Code, Malformed> decode(std::span<const Slot> slots) try {
    Code code;
    code.reserve(slots.size());
    while (code.size() < slots.size()) {
        code.push_back(Decoder(slots, code.size()).decode());
        if (std::holds_alternative<LoadImmediate>(code.back())) code.emplace_back(Filler{});
    }
    return code;
} catch (const Malformed& malformed) {
    return malformed;
}

std::vector<Slot> encode(const Code& code) {
    std::vector<Slot> slots;
    slots.reserve(code.size());
    for (Pc pc = 0; pc < code.size(); ++pc) {
        slots.push_back(std::visit(Encoder(pc), code[pc]));
        if (const auto* wide = pc > 0 ? std::get_if<LoadImmediate>(&code[pc - 1]) : nullptr)
            slots.back().imm = static_cast<int32_t>(wide->value >> 32);
    }
    return slots;
}

}  // namespace weir
