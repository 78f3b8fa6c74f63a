#pragma once

#include "tools/traffic/random.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::test {

using traffic::Random;

Program assembled(std::string_view source, const Hook& hook = socket_hook, uint32_t memory_size = 0);
/// Fails the test if the program is refused.
Verified accepted(const Program& program);

/// Mostly the numbers at which arithmetic goes wrong: near zero, and near a power of two.
uint64_t awkward_number(Random& random);

/// Straight code, branches, counted loops, stack traffic and calls, over numbers that come from the hook's input.
/// Many are unsafe. The result depends on every register, so that a wrong step shows.
Program random_program(Random& random, const Hook& hook, uint32_t memory_size = 0);

}  // namespace weir::test
