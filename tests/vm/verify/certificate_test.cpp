#include "vm/verify/certificate.hpp"

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"
#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/oracle/certificates.hpp"
#include "user/object/assembly_file.hpp"

namespace weir::test {
namespace {

Certificate certified(const Program& program) {
    auto outcome = certify(program);
    if (const auto* refusal = std::get_if<Refusal>(&outcome)) fail_test(refusal->cause);
    return std::get<Certificate>(std::move(outcome));
}

bool passes_check(const Program& program, const Certificate& certificate, const Constraints& constraints = {}) {
    return std::holds_alternative<Verified>(check(program, certificate, constraints));
}

Program clearing(int bytes, int step = 1) {
    return assembled(
        fmt::format("mov r0, 0; again: mov r1, r10; add r1, r0; stb [r1-400], 0; add r0, {}; jlt r0, {}, again; exit",
                    step, bytes));
}

void one_round_stands_for_all() {
    const Certificate certificate = certified(clearing(400));
    const Constraints brief{.analysis_budget = 100};
    expect(std::holds_alternative<Refusal>(verify(clearing(400), brief)), "the verifier to need more steps");
    expect(passes_check(clearing(400), certificate, brief), "the checker to need few");
    expect(std::get<Verified>(check(clearing(400), certificate)).facts().max_instructions >=
               accepted(clearing(400)).facts().max_instructions,
           "a bound that is no lower than the exact one");
}

void a_proof_does_not_cover_another_program() {
    const Certificate certificate = certified(clearing(400));
    expect(!passes_check(clearing(401), certificate), "an overrun to be refused");
    expect(!passes_check(clearing(400, 0), certificate), "an endless loop to be refused");
}

/// Taken for -100, r2 would be tied to r3 where the paths meet, and the store would be thought dead.
void a_constant_cannot_be_blurred() {
    const auto program_ending = [](std::string_view last) {
        return assembled(
            fmt::format("ldxw r6, [r1]; mov r2, 0; mov r7, 0; again: add r7, 1; jlt r7, 100, again;"
                        "mov r3, 1; jne r6, 7, meet; mov r2, 1; mov r3, 102;"
                        "meet: jne r3, 1, out; jne r2, 0, out; {}; out: mov r0, 2; exit",
                        last));
    };
    Certificate certificate = certified(program_ending("mov r0, 0"));
    Number blurred = Number::exactly(0);
    blurred.biased = signed_between(-100, 0).biased;
    certificate.invariants.at(0).changes.push_back(
        {.place = {.at = r2}, .kind = Invariant::Change::Kind::within, .number = blurred});
    expect(!passes_check(program_ending("stdw [r2], 1"), certificate), "a store through 0 to be refused");
}

void damaged_bytes_are_an_error() {
    const std::vector<uint8_t> bytes = bytes_of(certified(clearing(400)));
    for (size_t size = 0; size < bytes.size(); ++size) {
        Bytes cut = Bytes(bytes).first(size);
        expect_error([&] { take_certificate(cut, "proof"); }, "proof: the certificate is cut short");
    }
    Bytes shifted = Bytes(bytes).subspan(1);
    expect_error([&] { take_certificate(shifted, "proof"); }, "not a certificate");
}

void shipped_programs_are_certified() {
    for (const char* name : {"checksums", "dns_names", "flows", "rewrite", "tls_names"}) {
        const Program program = admitting::shipped(name).front();
        expect(passes_check(program, certified(program)), fmt::format("{} to pass its check", name));
    }
}

void changes_fail_or_are_safe() {
    Random random(13);
    unsigned loops = 0, refused = 0, still_safe = 0;
    for (uint32_t seed = 0; seed < 400; ++seed) {
        const Program program = fuzz::random_program(random);
        try {
            const fuzz::CertificateTrial trial = fuzz::check_certificates({program, seed});
            loops += trial.sums_up_a_loop, refused += trial.changes_refused, still_safe += trial.changes_accepted;
        } catch (const fuzz::Finding& finding) {
            fail_test(fmt::format("{}, in:\n# seed {}\n{}", finding.what(), seed,
                                  write_assembly(program, well_formed(program, decode(program.slots)))));
        }
    }
    expect(loops > 10 && refused > 100 && still_safe > 100,
           fmt::format("plenty of each, not {}, {} and {}", loops, refused, still_safe));
}

const Suite certificate_suite("vm/verify/certificate", [] {
    return Cases{{"one round stands for all", one_round_stands_for_all},
                 {"a proof does not cover another program", a_proof_does_not_cover_another_program},
                 {"a constant cannot be blurred", a_constant_cannot_be_blurred},
                 {"damaged bytes are an error", damaged_bytes_are_an_error},
                 {"shipped programs are certified", shipped_programs_are_certified},
                 {"changes fail or are safe", changes_fail_or_are_safe}};
});

}  // namespace
}  // namespace weir::test
