// The verifier alone must end, and with a judgement.
#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_verify(Bytes input) {
    auto [program, seed] = Specimen::from(input);
    return std::holds_alternative<Verified>(verify(std::move(program), fuzzed_constraints(seed)));
}

const Target verify_target("verify", run_verify, specimen_form);

}  // namespace
}  // namespace weir::fuzz
