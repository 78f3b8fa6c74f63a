// The kernel takes what `admit` makes, hardens it, and runs it as userland does.
#include <algorithm>
#include <future>

#include "tests/filters/filter.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tests/user/policy/admission_rig.hpp"
#include "tools/fuzz/generate/twins.hpp"
#include "user/filter/expression.hpp"
#include "user/hook/kernel_program.hpp"
#include "user/hook/test_run.hpp"

namespace weir::test::admitting {
namespace {

void load_into_kernel(const Verified& program, bool hardened) {
    require_root("loading programs");
    const MapStore contents(program.program().maps);
    const KernelMaps maps(contents, 0);
    const KernelProgram loaded(program, {.maps = maps.descriptors(), .hardened = hardened});
}

struct Loadable {
    const char* name;
    const char* setting = nullptr;
};

constexpr Loadable on_any_kernel[] = {
    {"blocklist"}, {"checksums", "drop_bad=0"}, {"flows"}, {"retransmits"}, {"syn_limit"}, {"talkers"}, {"tripwire"}};
/// A hardening Linux 6.1 refuses their loops, so their suite is not among the live ones that it runs.
constexpr Loadable on_recent_kernels[] = {{"dns_names"}, {"rewrite"}, {"tls_names", "keep_all=1"}};

void loads_hardened(const Loadable& row) {
    const std::vector<Program> programs = row.setting ? shipped(row.name, {row.setting}) : shipped(row.name);
    Policy policy{.hooks = programs[0].hook->bit, .actions = any_action};
    for (const MapSpec& map : *programs[0].maps) policy.held.insert(map.name);
    load_into_kernel(admitted(programs, policy).programs[0], true);
}

/// These are what an agent with a `filter` runs.
void expressions_load_hardened() {
    for (const Hook* hook : {&xdp_hook, &tc_hook, &socket_hook, &cgroup_hook}) {
        const uint32_t verdict = hook->neutral_verdict;
        const HookFilter filter =
            Expression("tcp port 80 or host 192.0.2.1").for_hook(*hook, {hook->drop_verdict, verdict, verdict});
        const Policy policy{.hooks = hook->bit, .actions = any_action, .max_instructions = 100'000};
        load_into_kernel(admitted({filter.program.program()}, policy).programs[0], true);
    }
}

/// The parser keeps only the spans that are secret, and a read of any size has guards of its own kind.
void every_guard_loads() {
    const std::vector<Program> programs =
        programs_of(PEEK(23) TELL
                    "ldxw r4, [r6]; and r4, 7; add r4, 1; mov r1, r6; mov r2, 38; mov r3, r10; add r3, -8;"
                    "call @skb_load_bytes; ldxb r7, [r10-8];" TELL NEXT);
    Policy policy = secretive_policy(all_parts);
    policy.hardened = true;
    load_into_kernel(admitted(programs, policy).programs[0], true);
}

/// Only a hardening kernel minds comparing pointers. The load that follows shows that the capabilities came back.
void a_refusal_names_the_waiver() {
    const Verified program =
        accepted(assembled("mov r0, 2; mov r1, r10; add r1, -8; jgt r1, r10, +1; mov r0, 2; exit", xdp_hook));
    load_into_kernel(program, false);
    expect_error([&] { load_into_kernel(program, true); }, "harden = false");
    load_into_kernel(program, false);
}

void the_kernel_stops_and_charges_alike() {
    require_root("running programs in the kernel");
    const Admission admission = admitted(
        programs_of("ldxw r8, [r6]; ldxw r9, [r6+4]; mov r1, r8; add r1, 56; jgt r1, r9, out; ldxh r7, [r8+54];" TELL
                    "mov r0, 1; exit; out: mov r0, 2",
                    xdp_hook),
        secretive_policy(all_parts & ~address_part));
    const std::vector<fuzz::Octets> frames = fuzz::frames_with_secrets(300, 0, 1, 0);
    const fuzz::Observation expected = fuzz::observe(admission.programs, frames);
    expect(expected.stop_count() > 0 && std::ranges::count(expected.verdicts, filters::xdp_drop) > 0, "both outcomes");

    // A test run takes its thread into a network namespace of its own.
    std::async(std::launch::async, [&] {
        const MapStore contents(admission.programs[0].program().maps);
        TestRun kernel(admission.programs, contents, "Dual BSD/GPL", [](const MapSpec&, Bytes) {});
        for (size_t i = 0; i < frames.size(); ++i) {
            const auto size = static_cast<uint32_t>(frames[i].size());
            expect_equal(kernel.run({frames[i].data(), size, size}).value().verdict, expected.verdicts[i],
                         "the verdict");
        }
        std::vector<uint8_t> ledger;
        kernel.maps().for_each(admission.ledger.index(),
                               [&](Bytes, Bytes value) { ledger.assign(value.begin(), value.end()); });
        expect_equal(load<Account>(ledger.data()).spent, expected.account.spent, "the charge");
        expect_equal(load<uint64_t>(&ledger[Ledger::offset_of_stop(0)]), expected.stop_count(), "the stops");
    }).get();
}

const Suite hardened_suite("user/policy/hardened", [] { return rows(on_recent_kernels, loads_hardened); });

const Suite live_hardened_suite("user/policy/live-hardened", [] {
    Cases cases = rows(on_any_kernel, loads_hardened);
    cases.push_back({"expressions", expressions_load_hardened});
    cases.push_back({"every guard loads", every_guard_loads});
    cases.push_back({"a refusal names the waiver", a_refusal_names_the_waiver});
    cases.push_back({"the kernel stops and charges alike", the_kernel_stops_and_charges_alike});
    return cases;
});

}  // namespace
}  // namespace weir::test::admitting
