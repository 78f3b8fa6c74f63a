// The reference machine. It trusts nothing about the code, so it is safe without the verifier and can judge it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "vm/isa/instruction.hpp"
#include "vm/program/hook.hpp"
#include "vm/program/packet.hpp"

namespace weir {

struct Environment;

/// A hook's argument. Its row says which of the two it uses.
struct HookInput {
    Packet packet{};
    std::span<uint8_t> memory{};
};

struct Fault {
    Pc pc;
    std::string_view cause;
};

struct Outcome {
    uint64_t result = 0;
    uint64_t steps = 0;
    std::optional<Fault> fault;
};

/// Runs decoded code for at most `max_steps` instructions. Registers and stack start as zeros, and the program sees
/// made-up addresses, so a run repeats exactly. It has no maps, and no more of a context than a `Packet` holds.
Outcome interpret(const Code& code, const Hook& hook, const HookInput& input, uint64_t max_steps);

/// The same over the environment's frame, with its maps and helpers. A tail call ends the run, and sets the
/// environment's `next_program`. The observer is told that this is number `program`. `memory` is for `memory_hook`.
Outcome interpret(const Code& code, Environment& environment, uint64_t max_steps, size_t program = 0,
                  std::span<uint8_t> memory = {});

/// Returns the result of a verified program's run. A fault there is weir's own mistake, and throws an `Error`.
uint64_t trusted_result(const Outcome& outcome, std::string_view program_name);

}  // namespace weir
