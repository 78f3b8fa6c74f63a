// A packet load ends the program with 0 if the packet is too short, and that verdict is held to the policy too.
#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

void a_failed_load_drops() {
    const Program program = assembled("mov r6, r1; ldabsh 34; mov r0, -1; exit");
    Constraints constraints;
    constraints.verdicts = observes;
    const Judgement judgement = verify(program, constraints);
    expect(std::holds_alternative<Refusal>(judgement), "a refusal");
    expect_equal(std::get<Refusal>(judgement).origin.instruction, 1U, "the instruction at fault");
    constraints.verdicts = observes | drops;
    expect(std::holds_alternative<Verified>(verify(program, constraints)), "acceptance where it may drop");
}

const Suite short_packet_suite("vm/verify/short packets",
                               [] { return Cases{{"a failed load drops", a_failed_load_drops}}; });

}  // namespace
}  // namespace weir::test
