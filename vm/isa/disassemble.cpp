#include <fmt/core.h>

#include "vm/isa/assembly.hpp"
#include "vm/isa/opcodes.hpp"

namespace weir {
namespace {

using opcodes::row_of;

std::string_view suffix(Width width) { return width == Width::w32 ? "32" : ""; }
std::string_view size_name(uint8_t size) { return row_of(opcodes::sizes, size).name; }
std::string label(Pc pc) { return fmt::format("L{}", pc); }
std::string text(Reg reg) { return fmt::format("r{}", unsigned{reg}); }
std::string text(Address address) { return fmt::format("[{}{:+}]", text(address.base), address.offset); }

std::string text(Operand operand) {
    if (operand.reg) return text(*operand.reg);
    // Small numbers are mostly counts and ports; large ones are mostly masks and addresses.
    if (operand.imm > -4096 && operand.imm < 2048) return std::to_string(operand.imm);
    return fmt::format("{:#x}", operand.imm);
}

std::string text(const Alu& in) {
    if (in.op == AluOp::neg) return fmt::format("{} {}", mnemonic(in.op, in.width), text(in.dst));
    return fmt::format("{} {}, {}", mnemonic(in.op, in.width), text(in.dst), text(in.src));
}
std::string text(const ByteSwap& in) {
    return fmt::format("{}{} {}", row_of(opcodes::swaps, in.order).name, in.size * 8, text(in.dst));
}
std::string text(const LoadImmediate& in) {
    const std::string_view source = row_of(opcodes::immediates, in.source).name;
    return fmt::format("lddw {}, {}{}{:#x}", text(in.dst), source, source.empty() ? "" : " ", in.value);
}
std::string text(const Filler&) { return {}; }
std::string text(const Load& in) {
    return fmt::format("ldx{}{} {}, {}", in.sign_extend ? "s" : "", size_name(in.size), text(in.dst), text(in.from));
}
std::string text(const Store& in) {
    return fmt::format("st{}{} {}, {}", in.src.reg ? "x" : "", size_name(in.size), text(in.to), text(in.src));
}
std::string text(const Atomic& in) {
    return fmt::format("lock {}{}{} {}, {}", in.fetch && !opcodes::always_fetches(in.op) ? "fetch " : "",
                       row_of(opcodes::atomics, in.op).name, in.size == 4 ? "32" : "", text(in.at), text(in.src));
}
std::string text(const PacketLoad& in) {
    if (in.index) return fmt::format("ldind{} {}, {}", size_name(in.size), text(*in.index), in.offset);
    return fmt::format("ldabs{} {}", size_name(in.size), in.offset);
}
std::string text(const Jump& in) { return fmt::format("ja{} {}", in.far ? "32" : "", label(in.target)); }
std::string text(const Branch& in) {
    return fmt::format("{}{} {}, {}, {}", row_of(opcodes::conditions, in.condition).name, suffix(in.width),
                       text(in.left), text(in.right), label(in.target));
}
std::string text(const CallHelper& in) { return fmt::format("call {}", text(in.number)); }
std::string text(const CallKernel& in) { return fmt::format("call kernel {}", in.btf_id); }
std::string text(const CallLocal& in) { return fmt::format("call local {}", label(in.target)); }
std::string text(const Exit&) { return "exit"; }

}  // namespace

std::string mnemonic(AluOp op, Width width) {
    const bool says_64 = opcodes::extends_sign(op) && width == Width::w64;
    return fmt::format("{}{}", row_of(opcodes::alu, op).name, says_64 ? "64" : suffix(width));
}

std::string disassemble(const Instruction& instruction) {
    return std::visit([](const auto& in) { return text(in); }, instruction);
}

std::string disassemble(const Code& code, const std::function<std::string(Pc)>& comment) {
    std::vector<bool> is_target(code.size());
    for (const Instruction& instruction : code)
        if (const Pc* target = target_of(instruction)) is_target[*target] = true;

    std::string listing;
    for (Pc pc = 0; pc < code.size(); ++pc) {
        if (is_target[pc]) listing += label(pc) + ":\n";
        if (const std::string line = comment ? comment(pc) : ""; !line.empty()) listing += "    " + line + '\n';
        if (!std::holds_alternative<Filler>(code[pc])) listing += "    " + disassemble(code[pc]) + '\n';
    }
    return listing;
}

}  // namespace weir
