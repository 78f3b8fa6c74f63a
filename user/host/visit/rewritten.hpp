// Admission rewrites a program several times, and proves each. A worker that is given the last needs only one proof.
#pragma once

#include "user/agent/cargo.hpp"
#include "user/policy/clearance.hpp"

namespace weir::host::visiting {

agent::Blob save_rewritten(const Clearance& clearance);
/// It proves them safe again, but takes it on trust that they keep the policy. So `saved` must come from a worker that
/// had seen nothing but the same owner's cargo. Throws an `Error` if it is unsound.
Clearance restore_rewritten(Bytes saved, const agent::Cargo& cargo, const Policy& granted, const Prover& prover);

}  // namespace weir::host::visiting
