// A refusal takes the verifier longest, since it first tries ever harder to keep paths apart. That cannot help where
// one path fails all by itself, and such a path is usually quick to find.
#pragma once

#include "vm/verify/verifier.hpp"

namespace weir {

/// Follows a sample of the paths, and says whether one of those fails, so that `verify` would refuse the program if it
/// were held to these `verdicts`. If none does, nothing is proven.
bool has_failing_path(const Program& program, Actions verdicts);

}  // namespace weir
