// Every classic instruction that exists, with how tcpdump writes it.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <string_view>

#include "vm/classic/filter.hpp"

namespace weir::classic {

struct Opcode {
    uint16_t code;
    std::string_view mnemonic;
    /// `%d` is k in signed decimal, `%x` is k in hexadecimal, and `%t` is the instruction that k leads to.
    std::string_view operand;
};

constexpr Opcode opcodes[] = {
    {BPF_LD | BPF_W | BPF_ABS, "ld", "[%d]"},
    {BPF_LD | BPF_H | BPF_ABS, "ldh", "[%d]"},
    {BPF_LD | BPF_B | BPF_ABS, "ldb", "[%d]"},
    {BPF_LD | BPF_W | BPF_IND, "ld", "[x + %d]"},
    {BPF_LD | BPF_H | BPF_IND, "ldh", "[x + %d]"},
    {BPF_LD | BPF_B | BPF_IND, "ldb", "[x + %d]"},
    {BPF_LD | BPF_LEN, "ld", "#pktlen"},
    {BPF_LD | BPF_IMM, "ld", "#%x"},
    {BPF_LD | BPF_MEM, "ld", "M[%d]"},
    {BPF_LDX | BPF_LEN, "ldx", "#pktlen"},
    {BPF_LDX | BPF_IMM, "ldx", "#%x"},
    {BPF_LDX | BPF_MEM, "ldx", "M[%d]"},
    {BPF_LDX | BPF_B | BPF_MSH, "ldxb", "4*([%d]&0xf)"},
    {BPF_ST, "st", "M[%d]"},
    {BPF_STX, "stx", "M[%d]"},
    {BPF_ALU | BPF_ADD, "add", "#%d"},
    {BPF_ALU | BPF_SUB, "sub", "#%d"},
    {BPF_ALU | BPF_MUL, "mul", "#%d"},
    {BPF_ALU | BPF_DIV, "div", "#%d"},
    {BPF_ALU | BPF_MOD, "mod", "#%d"},
    {BPF_ALU | BPF_AND, "and", "#%x"},
    {BPF_ALU | BPF_OR, "or", "#%x"},
    {BPF_ALU | BPF_XOR, "xor", "#%x"},
    {BPF_ALU | BPF_LSH, "lsh", "#%d"},
    {BPF_ALU | BPF_RSH, "rsh", "#%d"},
    {BPF_ALU | BPF_ADD | BPF_X, "add", "x"},
    {BPF_ALU | BPF_SUB | BPF_X, "sub", "x"},
    {BPF_ALU | BPF_MUL | BPF_X, "mul", "x"},
    {BPF_ALU | BPF_DIV | BPF_X, "div", "x"},
    {BPF_ALU | BPF_MOD | BPF_X, "mod", "x"},
    {BPF_ALU | BPF_AND | BPF_X, "and", "x"},
    {BPF_ALU | BPF_OR | BPF_X, "or", "x"},
    {BPF_ALU | BPF_XOR | BPF_X, "xor", "x"},
    {BPF_ALU | BPF_LSH | BPF_X, "lsh", "x"},
    {BPF_ALU | BPF_RSH | BPF_X, "rsh", "x"},
    {BPF_ALU | BPF_NEG, "neg", ""},
    {BPF_JMP | BPF_JA, "ja", "%t"},
    {BPF_JMP | BPF_JEQ, "jeq", "#%x"},
    {BPF_JMP | BPF_JGT, "jgt", "#%x"},
    {BPF_JMP | BPF_JGE, "jge", "#%x"},
    {BPF_JMP | BPF_JSET, "jset", "#%x"},
    {BPF_JMP | BPF_JEQ | BPF_X, "jeq", "x"},
    {BPF_JMP | BPF_JGT | BPF_X, "jgt", "x"},
    {BPF_JMP | BPF_JGE | BPF_X, "jge", "x"},
    {BPF_JMP | BPF_JSET | BPF_X, "jset", "x"},
    {BPF_RET | BPF_K, "ret", "#%d"},
    {BPF_RET | BPF_A, "ret", ""},
    {BPF_MISC | BPF_TAX, "tax", ""},
    {BPF_MISC | BPF_TXA, "txa", ""},
};

/// Null if there is no such instruction.
constexpr const Opcode* opcode_of(const Instruction& in) {
    for (const Opcode& opcode : opcodes)
        if (opcode.code == in.code) return &opcode;
    return nullptr;
}

constexpr bool is_jump(const Instruction& in) { return in.code == (BPF_JMP | BPF_JA); }
constexpr bool is_branch(const Instruction& in) { return BPF_CLASS(in.code) == BPF_JMP && !is_jump(in); }
constexpr bool reads_scratch(const Instruction& in) {
    return BPF_CLASS(in.code) <= BPF_LDX && BPF_MODE(in.code) == BPF_MEM;
}
constexpr bool writes_scratch(const Instruction& in) { return in.code == BPF_ST || in.code == BPF_STX; }
constexpr bool reads_packet(const Instruction& in) {
    const unsigned mode = BPF_MODE(in.code);
    return BPF_CLASS(in.code) <= BPF_LDX && (mode == BPF_ABS || mode == BPF_IND || mode == BPF_MSH);
}
/// Linux gives a few offsets from SKF_AD_OFF to facts about the packet.
constexpr bool reads_metadata(const Instruction& in) {
    return BPF_CLASS(in.code) == BPF_LD && BPF_MODE(in.code) == BPF_ABS && in.k - SKF_AD_OFF <= SKF_AD_VLAN_TPID;
}

/// Calls `visit` with the index of each instruction that can run after the one at `index`.
template <class Visit>
void for_each_successor(const Instruction& in, int64_t index, Visit visit) {
    if (is_branch(in)) {
        visit(index + 1 + in.jt);
        visit(index + 1 + in.jf);
    } else if (BPF_CLASS(in.code) != BPF_RET) {
        visit(index + 1 + (is_jump(in) ? static_cast<int32_t>(in.k) : 0));
    }
}

}  // namespace weir::classic
