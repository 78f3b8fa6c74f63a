#pragma once

#include <vector>

#include "tests/support/test.hpp"
#include "tools/fuzz/generate/packets.hpp"
#include "tools/fuzz/oracle/libpcap.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {

using fuzz::GuardedPackets;
using fuzz::libpcap_running;
using fuzz::Oracle;

/// Runs generated traffic through an engine in padded and unpadded batches, and expects the oracle's verdicts.
/// Returns whether the verdicts were of more than one value.
bool expect_verdicts(const Verified& program, EngineKind kind, const Oracle& oracle, std::string_view what);

}  // namespace weir::test
