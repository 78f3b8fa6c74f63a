#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "vm/runtime/interpreter.hpp"
#include "vm/verify/survey.hpp"

namespace weir::test {
namespace {

constexpr uint32_t memory_size = 32;

struct Safe {
    const char* name;
    const char* source;
    uint64_t max_instructions;
    const Hook* hook = &memory_hook;
};

constexpr Safe safe[] = {
    {"the longer side of a branch is the cost", "ldxb r0, [r1]; jeq r0, 0, +2; add r0, 1; add r0, 1; exit", 5},
    {"a branch that cannot be taken is not followed", "ldxb r0, [r1]; jgt r0, 255, +1; exit; ldxb r0, [r0]; exit", 3},
    {"a masked index", "ldxb r2, [r1]; and r2, 28; add r1, r2; ldxw r0, [r1]; exit", 5},
    {"a compared index", "mov r0, 0; ldxsb r2, [r1]; jgt r2, 31, +2; add r1, r2; ldxb r0, [r1]; exit", 6},
    {"a spilled pointer", "stxdw [r10-8], r1; ldxdw r3, [r10-8]; ldxb r0, [r3+31]; exit", 4},
    {"a spilled bound", "ldxb r2, [r1]; rsh r2, 3; stxw [r10-4], r2; ldxh r3, [r10-4]; add r1, r3; ldxb r0, [r1]; exit",
     7},
    {"one load through two kinds of pointer",
     "stb [r10-1], 0; ldxb r2, [r1]; jeq r2, 0, +2; mov r1, r10; sub r1, 1; ldxb r0, [r1]; exit", 7},
    {"correlated branches", "ldxb r2, [r1]; mov r0, 0; jge r2, 1, +1; mov r3, 7; jge r2, 1, +1; mov r0, r3; exit", 7},
    {"a counted loop", "mov r0, 0; top: add r0, 1; jlt r0, 100, top; exit", 202},
    {"nested loops",
     "mov r0, 0; outer: mov r2, 3; inner: sub r2, 1; jsgt r2, 0, inner; add r0, 1; jne r0, 4, outer; exit", 38},
    {"a loop that walks to the end",
     "add r2, r1; mov r0, 0; top: jge r1, r2, +4; ldxb r3, [r1]; add r0, r3; add r1, 1; ja top; exit", 164},
    {"a loop with two ways in",
     "ldxb r2, [r1]; mov r0, 0; jeq r2, 0, b; a: add r0, 1; b: add r0, 1; jlt r0, 3, a; exit", 12},
    {"a call that fills its caller's stack",
     "mov r1, r10; sub r1, 4; call local f; ldxw r0, [r10-4]; exit; f: stw [r1], 1; exit", 7},
    {"a null test of a pointer", "mov r0, 0; jeq r1, 0, +1; ldxb r0, [r1]; exit", 4},
    {"a wide load counts once", "lddw r0, 1; exit", 2},
    {"a packet load, however far", "mov r6, r1; ldabsw 1048576; exit", 3, &socket_hook},
};

struct Unsafe {
    const char* name;  ///< The source.
    Pc pc;
    const char* cause;
    const Hook* hook = &memory_hook;
    Refusal::Kind kind = Refusal::Kind::rejected;
};

constexpr Unsafe unsafe[] = {
    {"", 0, "no instructions"},
    {"mov r0, 0", 0, "past the end"},
    {"exit", 0, "reads r0, which may not be set"},
    {"ldxb r2, [r1]; jeq r2, 0, +1; mov r0, 1; exit", 3, "reads r0, which may not be set"},
    {"mov r1, 1; call 5; mov r0, r1; exit", 2, "reads r1"},
    {"call local f; mov r0, r2; exit; f: mov r0, 0; exit", 1, "reads r2"},
    {"mov r6, 1; call local f; exit; f: mov r0, r6; exit", 3, "reads r6"},
    {"mov r10, 0; exit", 0, "changes r10"},
    {"ldxh r0, [r1+31]; exit", 0, "2 bytes at offset 31, outside the 32 bytes"},
    {"ldxb r2, [r1]; add r1, r2; ldxb r0, [r1]; exit", 2, "1 byte at offset 0 to 255"},
    {"ldxsb r2, [r1]; mov r0, 0; jsgt r2, 31, +2; add r1, r2; ldxb r0, [r1]; exit", 4, "offset -128 to 31"},
    {"ldxdw r2, [r1]; mov r0, 0; jgt32 r2, 31, +1; add r1, r2; exit", 3, "moves a pointer to memory by"},
    // No r4 is from 3 to 5. What was made of it there must not blur r2, and so tie that to r3 and hide the store.
    {"ldxb r4, [r1]; and r4, 8; mov r2, 2; jlt r4, 3, live; jgt r4, 5, live; mov r2, 0; or r2, r4;"
     "live: ldxb r6, [r1+1]; mov r3, 1; jne r6, 7, meet; mov r2, 5; mov r3, 6;"
     "meet: mov r0, 0; jne r3, 1, out; stb [r2], 1; out: exit",
     14, "not a pointer"},
    {"ldxb r0, [r2]; exit", 0, "the number 32 and not a pointer"},
    {"stb [r10], 0; exit", 0, "outside the stack"},
    {"stb [r10-513], 0; exit", 0, "outside the stack"},
    {"stw [r10-6], 0; exit", 0, "may not be aligned"},
    {"lock add32 [r1+2], r2; exit", 0, "may not be aligned"},
    {"stw [r10-4], 0; ldxdw r0, [r10-8]; exit", 1, "may not have been written"},
    {"ldxb r2, [r1]; and r2, 1; add r2, r10; stb [r2-2], 0; ldxb r0, [r10-1]; exit", 4, "may not have been written"},
    {"ldxb r2, [r1]; jeq r2, 0, +1; stb [r10-1], 0; ldxb r0, [r10-1]; exit", 3, "may not have been written"},
    {"mov r0, r1; exit", 1, "returns r0, a pointer to memory"},
    {"mov32 r0, r1; exit", 0, "mov32 on a pointer"},
    {"and r1, 7; exit", 0, "and on a pointer"},
    {"sub r2, r1; exit", 0, "sub on a pointer"},
    {"sub r1, r10; exit", 0, "sub on a pointer"},
    {"be64 r1; exit", 0, "swaps the bytes of r1"},
    {"call 5; exit", 0, "passes a helper r1"},
    {"jgt r1, 4096, +0; exit", 0, "could reveal an address"},
    {"jeq r1, r10, +0; exit", 0, "could reveal an address"},
    {"jeq32 r1, 0, +0; exit", 0, "could reveal an address"},
    {"sub r1, 0x400000; jeq r1, 0, +0; exit", 1, "far before"},
    {"stxdw [r1], r10; exit", 0, "stores a pointer to the stack"},
    {"stxw [r10-4], r1; exit", 0, "stores a pointer to memory"},
    {"stxdw [r10-8], r1; ldxw r0, [r10-8]; exit", 1, "part of an address"},
    {"stxdw [r10-8], r1; stb [r10-8], 0; ldxdw r0, [r10-8]; exit", 2, "may not have been written"},
    {"stxdw [r10-8], r1; lock add [r10-8], r2; exit", 1, "updates a pointer"},
    {"stdw [r10-8], 0; mov r0, r1; lock cmpxchg [r10-8], r2; exit", 2, "compares with r0"},
    {"call local f; exit; f: mov r0, r10; exit", 3, "pointer to its own stack"},
    {"mov r1, r10; call local f; exit; f: stxdw [r1-8], r10; exit", 3, "outlive the call"},
    {"call local f; exit; f: call local f; exit", 2, "already running"},
    {"call local f; ja f; f: exit", 1, "jumps into another function"},
    {"stb [r10-300], 0; call local f; exit; f: stb [r10-200], 0; mov r0, 0; exit", 0, "544 bytes of stack"},
    {"ja -1", 0, "might never end"},
    {"top: ldxb r0, [r1]; jne r0, 0, top; exit", 0, "might never end"},
    {"mov r0, 0; top: add r0, 2; jne r0, 7, top; exit", 2, "no proof that it ends"},
    {"ldxb r2, [r1]; call r2; exit", 1, "number from 0 to 255"},
    {"mov r6, r1; ldabsb 0; exit", 1, "has none"},
    {"ldabsb 0; exit", 0, "context's own address in r6", &socket_hook},
    {"mov r6, r1; ldabsw -50; exit", 1, "before the start", &socket_hook},
    {"stw [r1], 0; exit", 0, "read-only", &socket_hook},
    {"ldxw r0, [r1+76]; exit", 0, "no such field", &socket_hook},
    {"add r1, 4; ldxw r0, [r1]; exit", 1, "was moved", &socket_hook},
    {"stw [r10-4], 0; ldxw r2, [r1]; jeq r2, 0, +2; mov r1, r10; sub r1, 4; ldxw r0, [r1]; exit", 5, "on one path",
     &socket_hook},
    {"call 999; exit", 0, "helper 999", &socket_hook, Refusal::Kind::unsupported},
    {"lddw r1, map_fd 3; exit", 0, "running kernel", &socket_hook, Refusal::Kind::unsupported},
};

void is_accepted(const Safe& row) {
    expect_equal(accepted(assembled(row.source, *row.hook, memory_size)).facts().max_instructions, row.max_instructions,
                 "the cost");
}

Refusal refusal_of(const Program& program, const Constraints& constraints = {}) {
    const Judgement judgement = verify(program, constraints);
    expect(std::holds_alternative<Refusal>(judgement), "a refusal");
    return std::get<Refusal>(judgement);
}

void is_refused(const Unsafe& row) {
    const Refusal refusal = refusal_of(assembled(row.name, *row.hook, memory_size));
    expect_contains(refusal.cause, row.cause);
    expect_equal(refusal.origin.instruction, row.pc, "the instruction at fault");
    expect(refusal.kind == row.kind, "the other kind of refusal");
}

void constraints_are_held() {
    const Program program = assembled("mov r0, 0; top: add r0, 1; jlt r0, 10, top; exit");
    expect(std::holds_alternative<Verified>(verify(program, {.max_instructions = 22})), "22 to be enough");
    expect_contains(refusal_of(program, {.max_instructions = 21}).cause,
                    "can cost 22 instructions, and the limit is 21");
    expect_contains(refusal_of(program, {.analysis_budget = 10}).cause, "in 10 steps");
}

void calls_nest_to_the_limit() {
    const auto nested = [](unsigned frames) {
        std::string source;
        for (unsigned i = 1; i < frames; ++i) source += "call local +1; exit\n";
        return assembled(source + "mov r0, 0; exit");
    };
    expect_equal(accepted(nested(max_call_depth)).facts().max_instructions, 2 * max_call_depth);
    expect_contains(refusal_of(nested(max_call_depth + 1)).cause, "nest more than 8");
}

/// Following each path alone would take 2 to the 20,000th steps.
void paths_are_joined() {
    std::string source = "mov r0, 0\n";
    for (int i = 0; i < 20'000; ++i) source += "ldxb r2, [r1]; jeq r2, 0, +1; add r0, 1\n";
    expect_equal(accepted(assembled(source + "exit", memory_hook, 1)).facts().max_instructions, 60'002U);
}

void only_possible_outcomes_are_followed() {
    Random random(3);
    for (int round = 0; round < 2'000; ++round) {
        const auto small = [&] { return static_cast<int>(random.below(64)) - 32; };
        const auto sparse = [&] { return small() & small(); };  // NOLINT(misc-redundant-expression): two draws.
        const int mask = sparse(), ones = sparse(), above = small(), below = small();
        const bool is_signed = random.percent(50);
        bool is_possible = false;
        for (int64_t byte = INT8_MIN; byte <= INT8_MAX; ++byte) {
            const int64_t n = (byte & mask) | ones;
            is_possible |= is_signed ? n > above && n < below
                                     : static_cast<uint64_t>(n) > static_cast<uint64_t>(above) && n < below;
        }
        const std::string source =
            fmt::format("ldxsb r0, [r1]; and r0, {}; or r0, {}; {} r0, {}, out; jsge r0, {}, out; mov r0, 0; out: exit",
                        mask, ones, is_signed ? "jsle" : "jle", above, below);
        const bool is_reached = accepted(assembled(source, memory_hook, 1)).facts().at[5].reached;
        expect(is_reached || !is_possible, "a possible outcome to be followed, in: " + source);
        // With the sign in doubt, the known bits do not say that the upper ones are all alike.
        expect(is_possible || !is_reached || (mask < 0 && ones >= 0), "no other to be, in: " + source);
    }
}

/// Each way out of a function keeps a state, with all its caller's stack, until the function is done.
void returns_count_as_open_paths() {
    std::string source;
    for (int at = 1; at <= 480; ++at) source += fmt::format("stb [r10-{}], 0\n", at);
    source += "call local +1; exit; mov r0, 0\n";
    for (int way = 0; way < 8'200; ++way) source += "ldxb r2, [r1]; jne r2, 0, +1; exit\n";
    expect_contains(refusal_of(assembled(source + "exit", memory_hook, 1)).cause, "too many paths are open");
}

/// The budget does not count what a survey does, which grows with the kinds that an instruction has seen.
void a_survey_keeps_only_so_many_kinds() {
    const auto cause_with = [](int sockets) -> std::string {
        std::string source = "mov r6, r1\n";
        for (int i = 0; i < sockets; ++i) source += "ldxdw r1, [r6+168]; call local f\n";
        try {
            surveyed(assembled(source + "exit; f: mov r2, r1; mov r0, 0; exit", tc_hook));
            return "";
        } catch (const Refusal& refusal) {
            return refusal.cause;
        }
    };
    expect_equal(cause_with(500), "");
    expect_contains(cause_with(600), "over 512 different");
}

const Suite accepts("vm/verify/accepts", [] { return rows(safe, is_accepted); });
const Suite refuses("vm/verify/refuses", [] { return rows(unsafe, is_refused); });
const Suite whole("vm/verify", [] {
    return Cases{{"constraints are held", constraints_are_held},
                 {"calls nest to the limit", calls_nest_to_the_limit},
                 {"paths are joined", paths_are_joined},
                 {"only possible outcomes are followed", only_possible_outcomes_are_followed},
                 {"returns count as open paths", returns_count_as_open_paths},
                 {"a survey keeps only so many kinds", a_survey_keeps_only_so_many_kinds}};
});

}  // namespace
}  // namespace weir::test
