// The verifier alone must end, and with a judgement.
#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_verify(Bytes input) {
    return std::holds_alternative<Verified>(verify(Specimen::from(input).program, fuzzed_constraints()));
}

const Target verify_target("verify", run_verify, specimen_form);

}  // namespace
}  // namespace weir::fuzz
