// Compiles a program to run on one packet at a time.
#pragma once

#include "vm/jit/executable.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

/// The entry takes r1 and r2 as its first two arguments, and returns r0. A context is a `Packet`.
Executable compile_scalar(const Verified& program);

}  // namespace weir::jit
