// Answers for most single packets without a branch that could be mispredicted.
//
// Scalar code branches on bytes that are still on their way from memory, and each wrong guess throws away the work
// that the CPU had begun on the next packets. This code makes every test, and keeps an answer by conditional moves.
// The fewer its instructions, the more packets the CPU fetches at once, so a test that is predictable does branch.
#pragma once

#include "vm/jit/executable.hpp"
#include "vm/jit/shortcut/sampler.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

/// From the end of a packet that comes alone. In a mapped file or a capture ring, the next one's headers are at the
/// first two, and the last has a later page's address translated in good time. A prefetch cannot fault.
constexpr int32_t gaps_to_prefetch[] = {28, 76, 8192};

using Matcher = int (*)(const void* self, const uint8_t* data, uint32_t captured, uint32_t length) noexcept;

/// A `Matcher` that gives the filter's verdict where that is 0 or 1 and easily found, and passes any other packet on
/// to `long_way`. It reads only captured bytes. Nothing, if it would be no faster.
/// It is fastest for packets like `samples`, which change no answer.
std::optional<Executable> compile_shortcut(const Verified& filter, Matcher long_way, std::vector<Sample> samples = {});

}  // namespace weir::jit
