// The running kernel's JIT and verifier, as peers. Nothing is attached, and nothing is pinned.
#pragma once

#include <filesystem>

#include "tools/bench/race.hpp"
#include "vm/runtime/map.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::bench {

/// Why the kernel cannot be measured, or empty if it can.
std::string_view kernel_obstacle();

/// Runs the program on copies of `maps`, with one frame again and again inside one system call. It gives
/// only the last verdict.
Contender::Run kernel_run(const Verified& program, const MapStore& maps, Bytes frame);
/// The same for a program that does nothing, which shows what the repeating itself costs.
Contender::Run empty_kernel_run(const Hook& hook, Bytes frame);

/// The time that libbpf takes to read an object, which it neither links nor verifies.
double libbpf_microseconds(const std::string& object);

/// The time that the kernel's verifier reports for itself, which leaves out its JIT. Empty if it refuses the program.
/// libbpf reads the object, which must therefore be a trusted one.
Figure kernel_verify_microseconds(const std::filesystem::path& object, const Verified& program);

}  // namespace weir::bench
