// Random eBPF, most of it safe and much of the rest unsafe by a hair.
#pragma once

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/program/program.hpp"

namespace weir::fuzz {

enum class Style : uint8_t {
    filter,    ///< It only reads the packet and its length, so an `Engine` can run it.
    stateful,  ///< It may use maps and helpers, and change the packet.
};

/// What a program of `memory_hook` is given.
constexpr uint32_t generated_memory_size = 32;

/// Its result depends on every number that it still holds, so that a wrong step shows.
Program random_program(Random& random, const Hook& hook, Style style = Style::stateful);
/// For any hook, in either style.
Program random_program(Random& random);

/// A program and the seed of what it is to run on, as the bytes of a fuzzer's input.
struct Specimen {
    Program program;
    uint32_t seed = 0;

    /// Any bytes will do.
    static Specimen from(Bytes input);
    Octets bytes() const;
};

/// A small change that mostly leaves it well formed.
void mutate(Specimen& specimen, Random& random);

/// The code with an instruction put before `at`, or with `count` slots left out. Targets follow what they named.
Code with_inserted(Code code, Pc at, const Instruction& instruction);
Code without(Code code, Pc first, Pc count);

}  // namespace weir::fuzz
