#include "vm/runtime/interpreter.hpp"

#include <array>

#include "tests/support/test.hpp"
#include "vm/isa/assembly.hpp"

namespace weir::test {
namespace {

Outcome run(std::string_view source, const Hook& hook) {
    std::array<uint8_t, 8> bytes{1, 2, 3, 4, 5, 6, 7, 8};
    const HookInput input =
        &hook == &memory_hook ? HookInput{.memory = bytes} : HookInput{{bytes.data(), 8, 1500, {.mark = 0x1234}}};
    return interpret(assemble(source).code, hook, input, 1000);
}

struct Result {
    const char* name;
    const char* source;
    uint64_t r0;
    const Hook* hook = &memory_hook;
};

// The values are worked out from RFC 9669.
constexpr Result results[] = {
    {"division by zero gives zero", "mov r0, 7; div r0, 0; exit", 0},
    {"a remainder by zero keeps the low half", "mov r0, -1; mod32 r0, 0; exit", 0xffffffff},
    {"the least number over -1 is itself", "lddw r0, 0x8000000000000000; sdiv r0, -1; exit", 0x8000000000000000},
    {"a signed remainder follows the dividend", "mov r0, -13; smod32 r0, 3; exit", 0xffffffff},
    {"an immediate is sign-extended before an unsigned division", "mov r0, -1; div r0, -2; exit", 1},
    {"a shift count wraps", "mov r0, 1; lsh r0, 65; lsh32 r0, 33; exit", 4},
    {"a signed shift in 32 bits leaves the upper half clear", "mov32 r0, -8; arsh32 r0, 1; exit", 0xfffffffc},
    {"a sign-extending move in 32 bits does too", "mov r1, 0x80; movsx832 r0, r1; exit", 0xffffff80},
    {"swaps cut", "ldxdw r0, [r1]; be32 r0; exit", 0x01020304},
    {"a signed load", "stb [r1], -2; ldxsb r0, [r1]; exit", 0xfffffffffffffffe},
    {"32-bit branches ignore the upper half", "lddw r0, 0x100000000; jeq32 r0, 0, +1; mov r0, 1; exit", 0x100000000},
    {"a failed compare-exchange only fetches", "mov r0, 9; lock cmpxchg32 [r1], r2; ldxb r2, [r1]; add r0, r2; exit",
     0x04030202},
    {"each call has its own stack and r6",
     "mov r6, 1; stb [r10-1], 2; call local f; ldxb r0, [r10-1]; add r0, r6; exit\n"
     "f: mov r6, 8; stb [r10-1], 16; exit",
     3},
    {"an unwritten stack is zero", "ldxdw r0, [r10-512]; exit", 0},
    {"packet loads are big-endian", "mov r6, r1; mov r2, -1; ldindh r2, 7; exit", 0x0708, &socket_hook},
    {"a packet load past the end returns 0", "mov r6, r1; ldabsh 7; mov r0, 1; exit", 0, &socket_hook},
    {"the context has the kernel's layout", "ldxw r0, [r1]; ldxb r2, [r1+9]; add r0, r2; exit", 1500 + 0x12,
     &socket_hook},
};

struct Unsafe {
    const char* name;
    const char* cause;
    const Hook* hook = &memory_hook;
};

constexpr Unsafe unsafe_programs[] = {
    {"ldxh r0, [r1+7]; exit", "not its own"},
    {"ldxb r0, [r1-1]; exit", "not its own"},
    {"stb [r10], 0; exit", "not its own"},
    {"stb [r10-513], 0; exit", "not its own"},
    {"mov r1, 0; ldxb r0, [r1]; exit", "not its own"},
    {"call local f; ldxb r0, [r0-1]; exit; f: mov r0, r10; exit", "not its own"},
    {"lock add32 [r1+1], r2; exit", "not aligned"},
    {"mov r10, 0; exit", "frame pointer"},
    {"ja -1", "too long"},
    {"mov r0, 0", "past the end"},
    {"f: call local f; exit", "too deeply"},
    {"call 6; exit", "helper"},
    {"mov r6, r1; ldabsb 0; exit", "lacks the context"},
    {"ldabsb 0; exit", "lacks the context", &socket_hook},
    {"stw [r1], 0; exit", "not its own", &socket_hook},
    {"ldxw r0, [r1+76]; exit", "field", &socket_hook},
};

const Suite meanings("vm/runtime/results", [] {
    return rows(results, [](const Result& row) {
        const Outcome outcome = run(row.source, *row.hook);
        expect(!outcome.fault, "no fault");
        expect_equal(outcome.result, row.r0);
    });
});

const Suite safety("vm/runtime/faults", [] {
    return rows(unsafe_programs, [](const Unsafe& row) {
        expect_contains(run(row.name, *row.hook).fault.value_or(Fault{0, "no fault"}).cause, row.cause);
    });
});

}  // namespace
}  // namespace weir::test
