// Whether the real machine is among those that the verifier reasoned about.
#pragma once

#include <string>

#include "tools/fuzz/oracle/shadow.hpp"
#include "vm/runtime/context.hpp"
#include "vm/verify/state.hpp"

namespace weir::fuzz {

/// The machine, just before an instruction.
struct Moment {
    const Shadow& shadow;
    AddressSpace& addresses;
    const Context& context;
    uint64_t steps;  ///< That have run.
};

bool contains(const State& state, const Moment& moment);

/// The first thing that the state has wrong, in words.
std::string objection(const State& state, const Moment& moment);

/// Throws a `Finding` if the instruction is about to do what the facts say that it never does.
void check_facts(const Verified& program, Pc pc, const Moment& moment);

}  // namespace weir::fuzz
