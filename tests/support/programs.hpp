#pragma once

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::test {

using fuzz::awkward_number;
using traffic::Random;

Program assembled(std::string_view source, const Hook& hook = socket_hook, uint32_t memory_size = 0);
/// Fails the test if the program is refused.
Verified accepted(const Program& program);

/// A generated filter, whose name is its assembly. Some are unsafe.
Program random_program(Random& random, const Hook& hook, uint32_t memory_size = 0);

}  // namespace weir::test
