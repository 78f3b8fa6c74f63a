// What the host decides about a run, and what it hears of it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>

#include "vm/base/bytes.hpp"
#include "vm/isa/instruction.hpp"
#include "vm/program/map.hpp"

namespace weir {

using Registers = std::array<uint64_t, register_count>;

/// A sink that is not set discards. One that throws ends the run, and the caller gets its exception.
struct RunOptions {
    /// The answer of a helper that needs a network stack. For one that finds a socket, any but 0 finds a blank one.
    struct Supplied {
        int64_t result = 0;
        std::vector<uint8_t> output;  ///< Copied over the start of the buffer that the helper fills, as far as it fits.
    };

    uint64_t seed = 0;
    /// By the helper's name, without "bpf_". Calling one that is not here is an `Error`.
    std::map<std::string, Supplied, std::less<>> supplied;

    std::function<void(std::string_view text)> on_print;
    /// A record of a ring buffer, or a perf event.
    std::function<void(const MapSpec& map, Bytes event)> on_event;
    /// Called before each instruction, with the index of its program. Setting it selects the interpreter.
    std::function<void(size_t program, Pc pc, const Registers& registers)> on_step;
};

}  // namespace weir
