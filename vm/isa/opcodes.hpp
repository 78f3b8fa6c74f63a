// How each operation is spelled, in bits and in text. The encoder, decoder, assembler and disassembler share these.
#pragma once

#include <algorithm>
#include <string_view>

#include "vm/isa/instruction.hpp"

namespace weir::opcodes {

template <class Meaning>
struct Row {
    Meaning meaning;
    std::string_view name;
    uint8_t code;
    int16_t offset = 0;  ///< Tells apart the arithmetic operations that share a code.
};

constexpr Row<AluOp> alu[] = {
    {AluOp::add, "add", 0x00},
    {AluOp::sub, "sub", 0x10},
    {AluOp::mul, "mul", 0x20},
    {AluOp::div, "div", 0x30},
    {AluOp::sdiv, "sdiv", 0x30, 1},
    {AluOp::bit_or, "or", 0x40},
    {AluOp::bit_and, "and", 0x50},
    {AluOp::lsh, "lsh", 0x60},
    {AluOp::rsh, "rsh", 0x70},
    {AluOp::neg, "neg", 0x80},
    {AluOp::mod, "mod", 0x90},
    {AluOp::smod, "smod", 0x90, 1},
    {AluOp::bit_xor, "xor", 0xa0},
    {AluOp::mov, "mov", 0xb0},
    {AluOp::movsx8, "movsx8", 0xb0, 8},
    {AluOp::movsx16, "movsx16", 0xb0, 16},
    {AluOp::movsx32, "movsx32", 0xb0, 32},
    {AluOp::arsh, "arsh", 0xc0},
};

constexpr Row<Condition> conditions[] = {
    {Condition::eq, "jeq", 0x10},   {Condition::gt, "jgt", 0x20},   {Condition::ge, "jge", 0x30},
    {Condition::set, "jset", 0x40}, {Condition::ne, "jne", 0x50},   {Condition::sgt, "jsgt", 0x60},
    {Condition::sge, "jsge", 0x70}, {Condition::lt, "jlt", 0xa0},   {Condition::le, "jle", 0xb0},
    {Condition::slt, "jslt", 0xc0}, {Condition::sle, "jsle", 0xd0},
};

constexpr Row<AtomicOp> atomics[] = {
    {AtomicOp::add, "add", 0x00},     {AtomicOp::bit_or, "or", 0x40},     {AtomicOp::bit_and, "and", 0x50},
    {AtomicOp::bit_xor, "xor", 0xa0}, {AtomicOp::exchange, "xchg", 0xe0}, {AtomicOp::compare_exchange, "cmpxchg", 0xf0},
};

constexpr Row<uint8_t> sizes[] = {{4, "w", 0x00}, {2, "h", 0x08}, {1, "b", 0x10}, {8, "dw", 0x18}};

/// These codes are whole opcodes.
constexpr Row<ByteSwap::Order> swaps[] = {
    {ByteSwap::Order::little, "le", 0xd4},
    {ByteSwap::Order::big, "be", 0xdc},
    {ByteSwap::Order::reversed, "bswap", 0xd7},
};

/// These codes go in the source register's field.
constexpr Row<LoadImmediate::Source> immediates[] = {
    {LoadImmediate::Source::number, "", 0},
    {LoadImmediate::Source::map_fd, "map_fd", 1},
    {LoadImmediate::Source::map_fd_value, "map_fd_value", 2},
    {LoadImmediate::Source::variable, "variable", 3},
    {LoadImmediate::Source::code, "code", 4},
    {LoadImmediate::Source::map_index, "map", 5},
    {LoadImmediate::Source::map_index_value, "map_value", 6},
};

template <class Meaning, size_t n>
constexpr const Row<Meaning>& row_of(const Row<Meaning> (&table)[n], std::type_identity_t<Meaning> meaning) {
    return *std::ranges::find(table, meaning, &Row<Meaning>::meaning);
}

constexpr bool always_fetches(AtomicOp op) { return op == AtomicOp::exchange || op == AtomicOp::compare_exchange; }
constexpr bool extends_sign(AluOp op) { return row_of(alu, op).offset >= 8; }

}  // namespace weir::opcodes
