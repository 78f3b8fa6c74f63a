// The interpreter, the scalar JIT and each width of lanes agree on a verified program.
#include "tools/fuzz/oracle/engines.hpp"

#include "tools/fuzz/targets/specimen.hpp"

namespace weir::fuzz {
namespace {

bool run_engines(Bytes input) {
    auto [program, seed] = Specimen::from(input);
    const Judgement judgement = verify(std::move(program), fuzzed_constraints());
    const auto* verified = std::get_if<Verified>(&judgement);
    if (verified) check_engines(*verified, seed);
    return verified != nullptr;
}

const Target engines_target("engines", run_engines, specimen_form);

}  // namespace
}  // namespace weir::fuzz
