// Running a target where its crash cannot hurt: in a child process.
#pragma once

#include "tools/fuzz/target.hpp"

namespace weir::fuzz {

/// Caps on one input.
constexpr unsigned max_input_seconds = 20;
constexpr unsigned max_megabytes = 2048;

/// Runs the target, and aborts with the reason if it throws.
bool run_or_abort(const Target& target, Bytes input);

/// Whether `body` returns, or exits with 0, in a child process.
bool succeeds_in_child(const std::function<void()>& body);

enum class Voice : bool { quiet, aloud };
bool fails(const Target& target, Bytes input, Voice voice);

/// A smaller input that fails too, if half a minute finds one.
Octets minimised(const Target& target, Octets input);

}  // namespace weir::fuzz
