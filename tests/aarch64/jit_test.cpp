// Under emulation a process is slow to start and a folder slow to build. So these stand in for tests/shared, which
// starts a plug-in for each vector, and for the comparison of engines in tests/vm/verify.

#include "tests/shared/vectors.hpp"
#include "tests/support/programs.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/programs.hpp"
#include "tools/fuzz/oracle/engines.hpp"
#include "vm/isa/assembly.hpp"

namespace weir::test {
namespace {

void gives_its_result(const Vector& vector) {
    for (const EngineKind kind : {EngineKind::interpreter, EngineKind::scalar}) {
        Octets memory = from_hex(vector.memory);
        const Verified program = accepted({.name = vector.name,
                                           .hook = &memory_hook,
                                           .slots = slots_from(from_hex(vector.program), vector.name),
                                           .memory_size = static_cast<uint32_t>(memory.size())});
        expect_equal(run_on_memory(program, memory, kind), std::stoull(vector.r0, nullptr, 16), name_of(kind));
    }
}

void programs_with_maps_match_the_interpreter() {
    constexpr int rounds = 400;
    Random random(12);
    Constraints constraints;
    constraints.analysis_budget = 5'000;
    int accepted_count = 0;
    for (int i = 0; i < rounds; ++i) {
        const Judgement judgement = verify(fuzz::random_program(random), constraints);
        const auto* program = std::get_if<Verified>(&judgement);
        if (!program) continue;
        try {
            fuzz::check_engines(*program, i);
        } catch (const fuzz::Finding& finding) {
            fail_test(fmt::format("{}, in:\n{}", finding.what(), disassemble(program->code())));
        }
        ++accepted_count;
    }
    expect(accepted_count > rounds / 2, "most to be accepted");
}

/// Otherwise the other tests would compare the interpreter with itself.
void the_jit_is_the_default() { expect_equal(name_of(fastest_engine()), name_of(EngineKind::scalar)); }

const Suite conformance_suite("aarch64/conformance", [] { return rows(valid_vectors(), gives_its_result); });
const Suite engine_suite("aarch64/engines", [] {
    return Cases{{"the JIT is the default", the_jit_is_the_default},
                 {"programs with maps match the interpreter", programs_with_maps_match_the_interpreter}};
});

}  // namespace
}  // namespace weir::test
