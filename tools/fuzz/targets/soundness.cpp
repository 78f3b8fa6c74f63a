// What the verifier accepts is safe, and every step of it is inside the proof.
#include "tools/fuzz/oracle/soundness.hpp"

#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_soundness(Bytes input) {
    static ProofRecord proof;
    auto [program, seed] = Specimen::from(input);
    Constraints constraints = fuzzed_constraints(seed);
    constraints.observer = &proof;
    const Judgement judgement = verify(std::move(program), constraints);
    const auto* verified = std::get_if<Verified>(&judgement);
    if (verified) check_soundness(*verified, constraints, proof, seed);
    return verified != nullptr;
}

const Target soundness_target("soundness", run_soundness, specimen_form);

}  // namespace
}  // namespace weir::fuzz
