// Confining and metering leave a well-behaved program's results alone, and what they admit leaks nothing.
#include "tools/fuzz/oracle/policies.hpp"
#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_admission(Bytes input) {
    const auto [program, seed] = Specimen::from(input);
    return check_preservation(program, seed);
}

bool run_secrets(Bytes input) {
    const auto [program, seed] = Specimen::from(input);
    return check_non_interference(program, seed);
}

const Target admission_target("admission", run_admission, specimen_form);
const Target secrets_target("secrets", run_secrets, specimen_form);

}  // namespace
}  // namespace weir::fuzz
