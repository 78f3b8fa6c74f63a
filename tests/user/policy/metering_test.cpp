// The ledger, against the interpreter's count of the original program.
#include <fmt/ranges.h>
#include <linux/pkt_cls.h>

#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "tools/fuzz/generate/twins.hpp"
#include "user/object/assembly_file.hpp"

namespace weir::test::admitting {
namespace {

std::vector<fuzz::Octets> mixed_frames(size_t count) { return fuzz::frames_with_secrets(count, 0, 5, 0); }

struct Metered {
    const char* name;
    const char* source;
    bool first_is_target = false;
};

#define LENGTH "ldxw r7, [r6];"
// clang-format off
constexpr Metered metered[] = {
    {"a straight line", "lddw r7, 0x123456789;" TELL NEXT},
    {"branches", LENGTH "jset r7, 1, +2; add r7, 2; mul r7, 3; jset r7, 2, +1; add r7, 4; jset r7, 4, +2;"
     "mov r0, 2; exit;" NEXT},
    {"paths that meet after a wide load", LENGTH "jset r7, 1, +4; add r7, 1; lddw r7, 1; ja +0;"
     "jset r7, 2, +2; lddw r7, 2;" NEXT},
    {"a dead branch", "mov r7, 1; jeq r7, 1, +1; add r7, 1; jeq r7, 2, +1; add r7, 1;" NEXT},
    {"helpers", LENGTH IF_ODD("call @ktime_get_ns;" WITH_KEY(2, r7) "call @map_lookup_elem;") NEXT},
    {"packet loads that end the run", "ldabsb 50; ldabsw 70; ldabsh 90;" NEXT},
    {"nested loops", LENGTH "and r7, 7; outer: mov r8, r7; inner: jset r8, 1, +1; add r0, 0; sub r8, 1;"
     "jsgt r8, 0, inner;"
     "sub r7, 1; jsgt r7, 0, outer;" NEXT},
    {"a loop with every register in use", LENGTH "and r7, 7; mov r0, 0; mov r2, 2; mov r3, 3; mov r4, 4;"
     "mov r5, 5; mov r8, 8;"
     "mov r9, 9; again: jset r7, 1, +1; add r0, 1; sub r7, 1; jsgt r7, 0, again; add r7, r0; add r7, r2; add r7, r3;"
     "add r7, r4; add r7, r5; add r7, r8; add r7, r9; ldxw r2, [r1]; ldxw r3, [r6];" TELL NEXT},
    {"calls", LENGTH "mov r1, r7; call local f; mov r1, r0; call local f;" NEXT "; exit;"
     "f: mov r0, r1; jset r1, 1, +1; exit; rsh r0, 1; jset r0, 2, +1; add r0, 1"},
    {"callbacks", LENGTH "and r7, 7;" LOOP(r7) NEXT "; exit; callback: mov r0, 0; jne r1, 4, +1; mov r0, 1"},
    {"tail calls that may fail", LENGTH IF_ODD("add r7, 2;") "rsh r7, 1;"
     "and r7, 3;" TAIL_CALL(r7) "jset r7, 1, +1; add r7, 1;" NEXT
     "|" LENGTH IF_ODD(TAIL_CALL(2)) NEXT "| mov r0, 2"},
    {"tail calls up to the limit", LENGTH IF_ODD(TAIL_CALL(0)) NEXT, true},
};
// clang-format on

void is_charged_exactly(const Metered& row) {
    const std::vector<Program> programs =
        programs_of(std::string("mov r0, 0;") + row.source, tc_hook, row.first_is_target);
    const std::vector<Verified> originals = all_accepted(programs);
    const Admission admission = admitted(programs, fuzz::generous_policy(), {.has_pool = true});
    for (const fuzz::Octets& frame : mixed_frames(24)) {
        const fuzz::Observation before = fuzz::observe(originals, {&frame, 1});
        const fuzz::Observation after = fuzz::observe(admission.programs, {&frame, 1}, {.counts_cost = false});
        fuzz::require_same_results(after, before, tc_hook);
        expect_equal(after.account.spent, before.cost, "the ledger");
        expect_equal(after.pool.spent, before.cost, "the pool");
    }
}

void secrets_have_a_flat_price() {
    const std::vector<Program> programs = programs_of(READ_SECRET IF_ODD(HIDE) NEXT);
    const Admission admission = admitted(programs, secretive_policy());
    const uint64_t worst = fuzz::observe(all_accepted(programs), {{fuzz::Octets(60, 1)}}).cost;
    expect(fuzz::observe(all_accepted(programs), mixed_frames(50)).cost < 50 * worst, "cheaper runs");
    expect_equal(fuzz::observe(admission.programs, mixed_frames(50)).account.spent, 50 * worst, "the ledger");
}

std::vector<Program> updating(uint32_t value_size, int times) {
    std::string source = fmt::format(
        ".hook tc\n.map table hash key 4 value {0} entries 1\n.map source array key 4 value {0} entries 1 global\n"
        "stw [r10-4], 0\n",
        value_size);
    while (times-- > 0) source += "lddw r1, map 0; mov r2, r10; add r2, -4; lddw r3, map_value 1; mov r4, 0; call 2\n";
    return {read_assembly(source + NEXT "; exit", "updating")};
}

void large_buffers_cost_more() {
    const auto charge_for = [](uint32_t value_size) {
        const Admission admission = admitted(updating(value_size, 1), fuzz::generous_policy());
        return fuzz::observe(admission.programs, mixed_frames(1)).account.spent;
    };
    expect_equal(charge_for(508), 9U + 100, "the charge for 512 bytes");
    expect_equal(charge_for(8508), 9U + 100 + 1000, "the charge for 8,000 more");
    const Verified priced = verified_from(verify(updating(8508, 1)[0], {.prices_helpers = true}));
    expect_equal(priced.facts().max_instructions, 9U + 100 + 1000, "the flat price");
}

void a_charge_cannot_wrap() {
    Policy policy = fuzz::generous_policy();
    policy.max_memory = UINT64_MAX;
    expect_contains(denied(updating(1 << 28, 65), policy).cause, "costs over 2^31");
}

void untrusted_data_cannot_spend_an_allowance() {
    Policy policy = secretive_policy();
    std::swap(policy.secret, policy.untrusted);
    policy.allowance = 1'000'000;
    const Admission admission = admitted(programs_of(READ_SECRET IF_ODD(HIDE) NEXT), policy);
    const auto spent_on = [&](uint8_t byte) {
        return fuzz::observe(admission.programs, {{fuzz::Octets(60, byte)}}).account.spent;
    };
    expect_equal(spent_on(1), spent_on(2), "the charge");
}

/// Each run costs 3.
fuzz::Observation redirected(const Policy& policy, const AdmissionOptions& options = {},
                             const fuzz::Circumstances& circumstances = {}) {
    return fuzz::observe(admitted(programs_of("mov r0, 7"), policy, options).programs, mixed_frames(4), circumstances);
}

void a_spent_allowance_stops_the_program() {
    Policy policy = fuzz::generous_policy();
    policy.allowance = 4;
    const uint32_t next = tc_hook.neutral_verdict;
    const fuzz::Observation open = redirected(policy);
    expect_equal(open.verdicts, std::vector<uint32_t>{TC_ACT_REDIRECT, TC_ACT_REDIRECT, next, next});
    expect_equal(std::pair(open.account.spent, open.account.skipped), std::pair<uint64_t, uint64_t>(6, 2));

    policy.fails_closed = true;
    expect_equal(redirected(policy).verdicts.back(), uint32_t{TC_ACT_SHOT}, "a closed failure");
    policy.actions = steers;
    expect_equal(redirected(policy).verdicts.back(), next, "the failure of a program that may not drop");
}

void a_spent_pool_stops_the_program() {
    const auto prepare = [](MapStore& maps) {
        maps.named(Ledger::pool_name)->set(bytes_in(0U), bytes_in(Account{.allowance = 100, .spent = 98}));
    };
    const fuzz::Observation seen = redirected(fuzz::generous_policy(), {.has_pool = true}, {.prepare = prepare});
    expect_equal(std::array{seen.pool.spent, seen.account.spent, seen.account.skipped},
                 std::array<uint64_t, 3>{101, 3, 3});
}

void the_allowance_is_checked_on_entry_alone() {
    Policy policy = fuzz::generous_policy();
    policy.allowance = 1;
    for (const char* source : {TAIL_CALL(0) "mov r0, 2", TAIL_CALL(1) NEXT "|" TAIL_CALL(0) "mov r0, 2"}) {
        const std::vector<Program> programs = programs_of(source, tc_hook, true);
        const fuzz::Observation first = fuzz::observe(all_accepted(programs), mixed_frames(1));
        const fuzz::Observation seen = fuzz::observe(admitted(programs, policy).programs, mixed_frames(2));
        expect_equal(seen.verdicts, std::vector{first.verdicts[0], tc_hook.neutral_verdict}, "the verdicts");
        expect_equal(seen.account.spent, first.cost, "the ledger");
        expect_equal(seen.account.skipped, 1U, "the packets skipped");
    }
}

const Suite metering_suite("user/policy/metering", [] {
    Cases cases = rows(metered, is_charged_exactly);
    cases.insert(cases.end(), {{"secrets have a flat price", secrets_have_a_flat_price},
                               {"large buffers cost more", large_buffers_cost_more},
                               {"a charge cannot wrap", a_charge_cannot_wrap},
                               {"untrusted data cannot spend an allowance", untrusted_data_cannot_spend_an_allowance},
                               {"a spent allowance stops the program", a_spent_allowance_stops_the_program},
                               {"a spent pool stops the program", a_spent_pool_stops_the_program},
                               {"the allowance is checked on entry alone", the_allowance_is_checked_on_entry_alone}});
    return cases;
});

}  // namespace
}  // namespace weir::test::admitting
