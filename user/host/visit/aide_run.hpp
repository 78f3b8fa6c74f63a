// In a worker: running an arrival, sifting or departure program.
#pragma once

#include "user/host/visit/requests.hpp"

namespace weir::host::visiting {

RunAide::Answer run_aide(const agent::Aide& aide, RunAide asked, uint64_t seed);

}  // namespace weir::host::visiting
