// Compiles a program to run on one packet at a time.
#pragma once

#include "vm/jit/executable.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {
struct Environment;
}

namespace weir::jit {

/// The entry takes r1 and r2 as its first two arguments, and returns r0. The code is bound to `environment`, whose
/// frame has the context. Without one, the program must be one that an `Engine` takes, and a context is a `Packet`.
Executable compile_scalar(const Verified& program, Environment* environment = nullptr);

}  // namespace weir::jit
