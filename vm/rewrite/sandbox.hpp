// Makes a program safe by checking, as it runs, what could not be proven of it.
#pragma once

#include "vm/rewrite/ledger.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// Returns a program that verifies. One that already does comes back unchanged. Any other gets a guard wherever weir
/// or Linux could not prove an access safe, and fuel for each loop that they could not follow to its end. A guard
/// that fails ends the run with the neutral verdict, and is counted in the ledger.
///
/// The program's maps are those that the ledger was made from. The result's are `ledger.maps()`, which grow with each
/// program, so give all of an object's programs the last ones. Throws a `Refusal` for what no guard can mend.
Program sandbox(const Program& program, Ledger& ledger, uint64_t analysis_budget = Constraints{}.analysis_budget);

}  // namespace weir
