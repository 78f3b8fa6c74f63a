// How the interpreter calls a helper: it holds each argument to the signature, and translates addresses both ways.
#pragma once

#include "vm/runtime/address_space.hpp"
#include "vm/runtime/environment.hpp"

namespace weir {

/// Runs the function at a `Pc` with two arguments, and returns its result.
using FunctionRunner = std::function<uint64_t(Pc, uint64_t, uint64_t)>;

/// Returns r0, or throws a `Violation`. Only a helper that takes nothing but numbers can do without an environment.
uint64_t checked_call(const Helper& helper, Pc pc, std::span<const uint64_t, 5> arguments, AddressSpace& addresses,
                      Environment* environment, const FunctionRunner& run_function);

/// The address of one of a map's values.
uint64_t lend_value(AddressSpace& addresses, const Map& map, const uint8_t* value);

}  // namespace weir
