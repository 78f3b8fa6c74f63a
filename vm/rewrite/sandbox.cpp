#include "vm/rewrite/sandbox.hpp"

#include "vm/rewrite/guards.hpp"
#include "vm/verify/analysis.hpp"

namespace weir {

Program sandbox(const Program& program, Ledger& ledger, uint64_t analysis_budget) {
    const Constraints constraints{.analysis_budget = analysis_budget};
    if (std::holds_alternative<Verified>(verify(program, constraints))) return program;

    const auto [code, graph] = analysable(program);
    Facts facts;
    Survey survey(program.slots);
    const Guards guards = find_guards(program, code, graph, analysis_budget, facts, survey);
    Program guarded = write_guards({program, code, graph, facts, survey}, guards, ledger);
    verified_from(verify(guarded, constraints));
    return guarded;
}

}  // namespace weir
