// A seeded sample of what tools/fuzz does at length: generated programs that are accepted stay inside their proofs, and
// the JITs, which trust those proofs, agree with the interpreter.
#include "tools/fuzz/oracle/soundness.hpp"

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/programs.hpp"
#include "tools/fuzz/oracle/engines.hpp"
#include "user/object/assembly_file.hpp"

namespace weir::test {
namespace {

Judgement verify_watched(const Program& program, fuzz::ProofRecord& proof) {
    Constraints constraints;
    constraints.analysis_budget = 5'000;
    constraints.observer = &proof;
    return verify(program, constraints);
}

void generated_programs_are_safe() {
    constexpr int rounds = 3'000;
    Random random(11);
    fuzz::ProofRecord proof;
    int accepted_count = 0;
    for (int i = 0; i < rounds; ++i) {
        fuzz::Specimen specimen{fuzz::random_program(random)};
        if (i % 2 == 1) mutate(specimen, random);
        const Judgement judgement = verify_watched(specimen.program, proof);
        const auto* verified = std::get_if<Verified>(&judgement);
        if (!verified) continue;
        try {
            check_soundness(*verified, {}, proof, i);
            if (++accepted_count % 4 == 0) fuzz::check_engines(*verified, i);
        } catch (const fuzz::Finding& finding) {
            fail_test(fmt::format("{}, in:\n{}", finding.what(), write_assembly(specimen.program, verified->code())));
        }
    }
    expect(accepted_count > rounds * 3 / 10 && accepted_count < rounds * 9 / 10, "plenty of both verdicts");
}

/// Two programs of one shape. The second is run against the proof of the first, which the oracle has to notice.
struct Impostor {
    const char* name;
    const char* proven;
    const char* run;
    const char* objection;
};

constexpr Impostor impostors[] = {
    {"a range", "call 7; and r0, 3; exit", "call 7; and r0, 7; exit", "the value of r0"},
    {"a tie", "call 7; mov r1, r0; add r1, 1; exit", "call 7; mov r1, r0; add r1, 2; exit", "the tie of r1"},
    {"a kind", "mov r2, r10; mov r0, 0; exit", "mov r2, r1; mov r0, 0; exit", "the kind of r2"},
    {"a spill", "stw [r10-4], 1; mov r0, 0; exit", "stw [r10-4], 2; mov r0, 0; exit", "the stack at -4"},
    {"a length", "mov r6, r1; ldabsb 90; exit", "mov r6, r1; ldabsb 1; exit", "the packet's size"},
};

void is_noticed(const Impostor& row) {
    fuzz::ProofRecord proof;
    verify_watched(assembled(row.proven), proof);
    try {
        check_soundness(accepted(assembled(row.run)), {}, proof, 1);
    } catch (const fuzz::Finding& finding) {
        return expect_contains(finding.what(), row.objection);
    }
    fail_test("the oracle has no objection");
}

const Suite soundness_suite("vm/verify/soundness", [] {
    Cases cases = rows(impostors, is_noticed);
    cases.push_back({"generated programs are safe", generated_programs_are_safe});
    return cases;
});

}  // namespace
}  // namespace weir::test
