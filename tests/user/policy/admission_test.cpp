// Permissions, and what confinement does to programs that keep them.
#include <fmt/ranges.h>
#include <linux/bpf.h>
#include <linux/pkt_cls.h>

#include <algorithm>

#include "tests/filters/filter.hpp"
#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"
#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/programs.hpp"
#include "user/object/assembly_file.hpp"
#include "vm/program/requirements.hpp"

namespace weir::test::admitting {
namespace {

using filters::Frame;

Policy observing_policy() { return {.hooks = at_packet_hooks, .actions = observes}; }

struct Forbidden {
    const char* name;
    const char* source;
    const char* cause;
    const Hook* hook = &tc_hook;
};

constexpr Forbidden forbidden[] = {
    {"a drop", "mov r0, 2", "\"drop\" is not among"},
    {"a computed verdict", "ldxw r0, [r6]", "is not among the policy's actions"},
    {"a drop in the low half", "lddw r0, 0x100000002", "\"drop\" is not among"},
    {"an unnamed verdict", "mov r0, 9", "\"drop\" is not among", &xdp_hook},
    {"a bounce", "mov r0, 3", "\"redirect\" is not among", &xdp_hook},
    {"a drop at a socket", "mov r0, 0", "\"drop\" is not among", &socket_hook},
    {"congestion", "mov r0, 3", "\"drop\" is not among", &cgroup_hook},
    {"a drop after a tail call", TAIL_CALL(1) NEXT "| mov r0, 2", "\"drop\" is not among"},
    {"a mark", "stw [r6+8], 1;" NEXT, "\"modify\" is not among"},
    {"a trim", "mov r2, -4; call @xdp_adjust_tail; mov r0, 2", "\"modify\" is not among", &xdp_hook},
    {"a copy sent", "mov r2, 1; mov r3, 0; call @clone_redirect;" NEXT, "\"redirect\" is not among"},
    {"a question for the stack", "call @get_route_realm;" NEXT, "not among the policy's helpers"},
    {"a long loop", "mov r0, 0; again: add r0, 1; jlt r0, 9000, again;" NEXT, "max_instructions is 10000"},
    {"a write to the ledger", "lddw r1, map_value 13; stdw [r1+8], 0;" NEXT, "there is no map 13"},
    {"a far read", PEEK(20000) TELL NEXT, "it reads the packet's payload"},
    {"a read with a lock held",
     "ldxw r8, [r6+76]; ldxw r9, [r6+80]; mov r1, r8; add r1, 60; jgt r1, r9, out; mov r7, 0;" WITH_KEY(
         9, r7) "call @map_lookup_elem; jeq r0, 0, out; mov r9, r0; mov r1, r9; call @spin_lock; ldxb r7, [r8+56];"
                "mov r1, r9; call @spin_unlock; out:" NEXT,
     "a lock is held"},
};

void is_forbidden(const Forbidden& row) {
    expect_contains(denied(programs_of(row.source, *row.hook), observing_policy()).cause, row.cause);
}

void the_ledger_is_no_member() {
    std::vector<Program> programs = programs_of(NEXT);
    Maps maps = *programs[0].maps;
    maps.back().members[0].name = Ledger::name;
    programs[0].maps = std::make_shared<const Maps>(maps);
    expect_contains(denied(programs, observing_policy()).cause, "one of weir's own maps");
}

Refusal denied_with(const MapSpec& map) {
    std::vector<Program> programs = programs_of(NEXT);
    programs[0].maps = std::make_shared<const Maps>(Maps{map});
    return denied(programs, observing_policy());
}

void a_template_is_charged() {
    MapSpec model{"model", BPF_MAP_TYPE_ARRAY, 4, 8, 1 << 28};
    model.is_template = true;
    expect_contains(denied_with(model).cause, "its maps take 2147483648 bytes");
}

void keys_cannot_be_made_to_collide() {
    expect_contains(denied_with({"table", BPF_MAP_TYPE_HASH, 4, 8, 16, BPF_F_ZERO_SEED}).cause, "BPF_F_ZERO_SEED");
}

struct Ending {
    const char* name;
    const char* source;
    const Hook* hook = &tc_hook;
};

constexpr Ending endings[] = {
    {"TC_ACT_OK", "mov r0, 0"},
    {"a computed pass", "ldxw r0, [r6]; and r0, 1"},
    {"a short packet load", "ldabsw 2000;" NEXT},
    {"a short packet load at a socket", "ldabsw 2000;" NEXT, &socket_hook},
    {"a snap length", "ldxw r0, [r6]; and r0, 15; add r0, 1", &socket_hook},
    {"a tail call's target", TAIL_CALL(1) NEXT "| mov r0, 0"},
};

void ends_neutrally(const Ending& row) {
    const std::vector<Program> programs = programs_of(row.source, *row.hook);
    const std::vector frames{filters::udp_frame({}), filters::udp_frame({}, {1})};
    const std::vector neutral(frames.size(), row.hook->neutral_verdict);
    expect(fuzz::observe(all_accepted(programs), frames).verdicts != neutral, "other verdicts without the policy");
    for (const PacketParts secret : {PacketParts{0}, PacketParts{payload_part}}) {
        Policy policy = observing_policy();
        policy.secret.parts = secret;
        expect_equal(fuzz::observe(admitted(programs, policy).programs, frames).verdicts, neutral, "the verdicts");
    }
}

// Each of these reads byte 56, and then drops the packet and changes "told".
#define RESERVE "lddw r1, map 5; mov r2, 8; mov r3, 0; call @ringbuf_reserve;"
#define THEN_DROP "mov r7, 1;" TELL "mov r0, 2; exit;"
// clang-format off
constexpr Ending interrupted[] = {
    {"a stop in a function", "mov r5, 7; call local f;" THEN_DROP "f: mov r6, r1;"
     "mov r8, r5;" PEEK(56) "add r7, r8;" TELL "mov r0, 0"},
    {"a stop two calls deep", "call local f;" THEN_DROP "f: call local g; mov r7, 1;" TELL "exit;"
     "g: mov r6, r1;" PEEK(56) TELL "mov r0, 0"},
    {"a stop in a callback", "stxdw [r10-24], r6;" LOOP(3) THEN_DROP "callback: ldxdw r6, [r2];"
     PEEK(56) TELL "mov r0, 0"},
    {"a stop in a callback's function", "stxdw [r10-24], r6;" LOOP(3) THEN_DROP
     "callback: ldxdw r1, [r2]; call local f; mov r7, 1;" TELL "mov r0, 0; exit;"
     "f: mov r6, r1;" PEEK(56) TELL "mov r0, 0"},
    {"a stop with a record", RESERVE "jeq r0, 0, out; mov r8, r0;" PEEK(56) "stxdw [r8], r7; mov r1, r8; mov r2, 0;"
     "call @ringbuf_submit; out:" THEN_DROP "mov r0, 0"},
    {"a stop with a record that may be null", RESERVE "mov r8, r0;" PEEK(56) "jeq r8, 0, out; stxdw [r8], r7;"
     "mov r1, r8;"
     "mov r2, 0; call @ringbuf_submit; out:" THEN_DROP "mov r0, 0"},
    {"a stop with its caller's record", RESERVE "jeq r0, 0, out; mov r8, r0; mov r1, r6; call local f; stxdw [r8], r0;"
     "mov r1, r8; mov r2, 0; call @ringbuf_submit; out:" THEN_DROP "f: mov r6, r1;" PEEK(56) "mov r0, r7"},
    {"a stop after a lock", "mov r7, 0;" WITH_KEY(9, r7) "call @map_lookup_elem; jeq r0, 0, out; mov r9, r0;"
     "mov r1, r9;"
     "call @spin_lock; mov r1, r9; call @spin_unlock;" PEEK(56) "mov r8, r7; mov r1, r9; call @spin_lock;"
     "stxdw [r9+8], r8; mov r1, r9; call @spin_unlock; out:" THEN_DROP "mov r0, 0"},
};
// clang-format on

void stops_cleanly(const Ending& row) {
    const std::vector<Program> programs = programs_of(row.source);
    const Admission admission = admitted(programs, secretive_policy());
    // More than the ring has room for, if a record were lost.
    const std::vector with_payload(300, filters::udp_frame({}, Frame(30, 1)));
    const fuzz::Observation stopped = fuzz::observe(admission.programs, with_payload);
    expect_equal(stopped.stop_count(), with_payload.size(), "the count of stops");
    expect_equal(stopped.verdicts, std::vector(with_payload.size(), tc_hook.neutral_verdict), "the verdicts");
    expect(stopped.maps == fuzz::observe(admission.programs, {}).maps, "nothing to follow a stop");

    const std::vector<Frame> with_options{filters::tcp_frame({}, {.options = Frame(8, 1)})};
    const fuzz::Observation after = fuzz::observe(admission.programs, with_options);
    const fuzz::Observation before = fuzz::observe(all_accepted(programs), with_options);
    fuzz::require_same_results(after, before, tc_hook);
    expect_equal(after.account.spent, before.cost, "the charge");
}

/// Its guards stretch a branch, a loop, the way to each stop and the address of a callback beyond 32,767 slots.
void long_jumps_go_by_islands() {
    std::string source = "mov r7, 0; mov r8, 0; ldxw r1, [r6]; jgt r1, 100, out; again:";
    for (int read = 0; read < 1200; ++read) source += fmt::format("ldabsb {}; add r7, r0;", read % 40);
    source += "add r8, 1; jlt r8, 2, again;" TELL LOOP(2) "out:" NEXT "; exit; callback: mov r7, 1;" TELL "mov r0, 0";
    const std::vector<Program> programs = programs_of(source);
    const Admission admission = admitted(programs, secretive_policy());
    const Verified& guarded = admission.programs[0];
    expect(guarded.code().size() > 40'000, "a long result");
    expect(lacking_in({6, 1}, guarded.program(), guarded.code()).empty(), "nothing that Linux 6.1 lacks");

    const std::vector frames{filters::tcp_frame({}, {}), filters::udp_frame({}, Frame(100, 1))};
    const fuzz::Observation after = fuzz::observe(admission.programs, frames);
    const fuzz::Observation before = fuzz::observe(all_accepted(programs), frames);
    fuzz::require_same_results(after, before, tc_hook);
    expect_equal(after.account.spent, before.cost, "the charge");

    Frame unknown = filters::udp_frame({});
    unknown[12] = 0x77;
    expect_equal(fuzz::observe(admission.programs, {&unknown, 1}).stop_count(), 1U, "the stops");
}

template <bool (*check)(const Program&, uint32_t)>
void holds_of_generated_programs() {
    constexpr int rounds = 400;
    traffic::Random random(7);
    int judged = 0;
    for (int seed = 0; seed < rounds; ++seed) {
        const Program program = fuzz::random_program(random);
        try {
            judged += check(program, seed);
        } catch (const fuzz::Finding& finding) {
            fail_test(fmt::format("{}, in:\n# seed {}\n{}", finding.what(), seed,
                                  write_assembly(program, well_formed(program, decode(program.slots)))));
        }
    }
    expect(judged > rounds / 5, fmt::format("plenty to be admitted, not {}", judged));
}

const Suite admission_suite("user/policy/admission", [] {
    Cases cases{{"the ledger is no member", the_ledger_is_no_member},
                {"a template is charged", a_template_is_charged},
                {"keys cannot be made to collide", keys_cannot_be_made_to_collide},
                {"long jumps go by islands", long_jumps_go_by_islands},
                {"generated programs keep their results", holds_of_generated_programs<fuzz::check_preservation>},
                {"generated programs leak nothing", holds_of_generated_programs<fuzz::check_non_interference>}};
    for (const Cases& more :
         {rows(forbidden, is_forbidden), rows(endings, ends_neutrally), rows(interrupted, stops_cleanly)})
        cases.insert(cases.end(), more.begin(), more.end());
    return cases;
});

}  // namespace
}  // namespace weir::test::admitting
