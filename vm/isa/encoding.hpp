// Between instructions and the bytes that the kernel loads.
#pragma once

#include <span>
#include <string>

#include "vm/base/bytes.hpp"
#include "vm/isa/instruction.hpp"

namespace weir {

/// Laid out as the kernel's `struct bpf_insn`.
struct Slot {
    uint8_t opcode = 0;
    uint8_t dst : 4 = 0;
    uint8_t src : 4 = 0;
    int16_t offset = 0;
    int32_t imm = 0;

    bool operator==(const Slot&) const = default;
};
static_assert(sizeof(Slot) == 8);

/// Throws an `Error` that names `file` if the bytes are not whole slots.
std::vector<Slot> slots_from(Bytes bytes, std::string_view file);

struct Malformed {
    Pc pc;
    std::string cause;
};

/// Accepts exactly what `encode` can produce: known opcodes and registers, zero in every reserved field, and targets
/// that are instructions of this program.
std::variant<Code, Malformed> decode(std::span<const Slot> slots);

/// Requires every target to be `in_reach`.
std::vector<Slot> encode(const Code& code);

/// Whether a 16-bit distance leads from `from` to `target`.
constexpr bool in_reach(Pc from, Pc target) {
    const int64_t distance = int64_t{target} - from - 1;
    return distance == static_cast<int16_t>(distance);
}

}  // namespace weir
