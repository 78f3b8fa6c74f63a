// The interpreter is the reference, and every other engine that this CPU has must do as it does.
#pragma once

#include "tools/fuzz/oracle/libpcap.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// Throws a `Finding` unless the engines agree on verdicts, frames, output and maps, for inputs drawn from `seed`.
void check_engines(const Verified& program, uint32_t seed);

/// For a program that an `Engine` can run. Some of the packets are traffic, and the rest are drawn from `seed`.
void check_verdicts(const Verified& filter, const Oracle& oracle, uint32_t seed);

}  // namespace weir::fuzz
