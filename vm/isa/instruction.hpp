// The eBPF instruction set (RFC 9669), decoded: one type for each kind of instruction, with no reserved fields.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace weir {

/// A position in a program, counted in 8-byte slots as the kernel and llvm-objdump count.
using Pc = uint32_t;
constexpr Pc max_program_size = 1'000'000;

enum Reg : uint8_t { r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10 };
constexpr unsigned register_count = 11;
constexpr Reg frame_pointer = r10;

enum class Width : uint8_t { w32, w64 };
constexpr unsigned bits_in(Width width) { return width == Width::w64 ? 64 : 32; }

/// A register, or an immediate that is sign-extended to the instruction's width.
struct Operand {
    constexpr Operand(Reg source) : reg(source) {}
    constexpr Operand(int32_t value) : imm(value) {}
    bool operator==(const Operand&) const = default;

    std::optional<Reg> reg;
    int32_t imm = 0;
};

enum class AluOp : uint8_t {
    add,
    sub,
    mul,
    div,
    sdiv,
    mod,
    smod,
    bit_or,
    bit_and,
    bit_xor,
    lsh,
    rsh,
    arsh,
    neg,
    mov,
    movsx8,
    movsx16,
    movsx32
};
enum class Condition : uint8_t { eq, ne, gt, ge, lt, le, sgt, sge, slt, sle, set };
enum class AtomicOp : uint8_t { add, bit_or, bit_and, bit_xor, exchange, compare_exchange };

struct Alu {
    AluOp op;
    Width width;
    Reg dst;
    Operand src = 0;
};

/// Keeps the low `size` bytes, and reverses them unless the order asked for is the machine's own.
struct ByteSwap {
    enum class Order : uint8_t { little, big, reversed };
    Order order;
    uint8_t size;
    Reg dst;
};

/// The one instruction that fills two slots. The second decodes as `Filler`.
struct LoadImmediate {
    /// What `value` stands for (RFC 9669 section 5.4). Where there is an offset, it is the upper half.
    enum class Source : uint8_t { number, map_fd, map_fd_value, variable, code, map_index, map_index_value };
    Reg dst;
    uint64_t value;
    Source source = Source::number;
};
struct Filler {};

/// The function whose address a load of `Source::code` at `pc` takes.
constexpr Pc callback_of(const LoadImmediate& in, Pc pc) { return pc + 1 + static_cast<Pc>(in.value); }

struct Address {
    Reg base;
    int16_t offset;
};

struct Load {
    uint8_t size;
    Reg dst;
    Address from;
    bool sign_extend = false;
};

struct Store {
    uint8_t size;
    Address to;
    Operand src;
};

struct Atomic {
    AtomicOp op;
    uint8_t size;
    Address at;
    Reg src;
    bool fetch;  ///< The old value goes to `src`, or for compare_exchange to r0.
};

/// r0 = the packet's big-endian bytes at `index + offset`, summed in 32 bits. r6 holds the context, and r1 to r5 are
/// lost. If the bytes are not all there, the program ends with 0.
struct PacketLoad {
    uint8_t size;
    std::optional<Reg> index;
    int32_t offset;
};

struct Jump {
    Pc target;
    bool far = false;  ///< The ISA v4 encoding, with a 32-bit distance.
};

struct Branch {
    Condition condition;
    Width width;
    Reg left;
    Operand right;
    Pc target;
};

struct CallHelper {
    Operand number;  ///< A register here is `callx`, an extension to the RFC.
};
struct CallKernel {
    int32_t btf_id;
};
struct CallLocal {
    Pc target;
};
struct Exit {};

using Instruction = std::variant<Alu, ByteSwap, LoadImmediate, Filler, Load, Store, Atomic, PacketLoad, Jump, Branch,
                                 CallHelper, CallKernel, CallLocal, Exit>;

/// One entry for each slot, so that a `Pc` indexes it.
using Code = std::vector<Instruction>;

constexpr bool can_fall_through(const Instruction& instruction) {
    return !std::holds_alternative<Jump>(instruction) && !std::holds_alternative<Exit>(instruction);
}

/// The index of the map that it loads the address of, or of a variable in.
constexpr std::optional<uint32_t> map_named_by(const Instruction& instruction) {
    using enum LoadImmediate::Source;
    const auto* in = std::get_if<LoadImmediate>(&instruction);
    if (!in || (in->source != map_index && in->source != map_index_value)) return std::nullopt;
    return static_cast<uint32_t>(in->value);
}

/// Null unless it loads the address of a callback.
template <class MaybeConstInstruction>
auto* callback_load(MaybeConstInstruction& instruction) {
    auto* load = std::get_if<LoadImmediate>(&instruction);
    return load && load->source == LoadImmediate::Source::code ? load : nullptr;
}

/// The target of a jump, a branch or a local call; null for anything else.
template <class MaybeConstInstruction>
auto* target_of(MaybeConstInstruction& instruction) {
    if (auto* jump = std::get_if<Jump>(&instruction)) return &jump->target;
    if (auto* branch = std::get_if<Branch>(&instruction)) return &branch->target;
    auto* call = std::get_if<CallLocal>(&instruction);
    return call ? &call->target : nullptr;
}

}  // namespace weir
