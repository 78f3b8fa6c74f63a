// Instruction selection. Operands come from memory, so that the verifier cannot decide anything for the JIT.

#include <array>

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/jit/engine.hpp"
#include "vm/jit/scalar.hpp"

namespace weir::test {
namespace {

constexpr uint32_t memory_size = 96;

void expect_as_interpreted(const Verified& program, Random& random, int runs) {
    if (!cpu_supports(EngineKind::scalar)) skip_test("this CPU has no JIT");
    const jit::Executable code = jit::compile_scalar(program);
    for (int run = 0; run < runs; ++run) {
        alignas(8) std::array<uint8_t, memory_size> interpreted, compiled;
        const uint64_t common = awkward_number(random);
        for (size_t at = 0; at < memory_size; at += 8)
            store(&interpreted[at], random.percent(25) ? common : awkward_number(random));
        compiled = interpreted;
        expect_equal(code.entry<uint64_t (*)(uint8_t*, uint64_t)>()(compiled.data(), memory_size),
                     run_on_memory(program, interpreted, EngineKind::interpreter), program.program().name);
        expect(compiled == interpreted, "the same memory after:\n" + program.program().name);
    }
}

/// x86 ties some instructions to certain registers, so there each runs on every pair. All registers are compared.
/// `form` gives the instruction for a destination, a source, and a register that points to spare memory.
void on_every_register(const std::function<std::string(int, int, int)>& form) {
    Random random(7);
    for (int dst = 0; dst < 10; ++dst) {
        for (int src = 0; src < 10; ++src) {
            if (!jit::is_x64 && src != dst && src != (dst + 1) % 10) continue;
            int base = (dst + src) % 10;
            while (base == dst || base == src) base = (base + 1) % 10;
            const std::string instruction = form(dst, src, base);
            if (instruction.empty()) continue;
            std::string before = fmt::format("mov r{}, r1\n", base), after;
            for (int reg = 0; reg < 10; ++reg) {
                if (reg == base) continue;
                before += fmt::format("ldxdw r{}, [r{}+{}]\n", reg, base, 8 * reg);
                after += fmt::format("stxdw [r{}+{}], r{}\n", base, 8 * reg, reg);
            }
            const std::string source = fmt::format("{}{}\n{}mov r0, 0; exit", before, instruction, after);
            expect_as_interpreted(accepted(assembled(source, memory_hook, memory_size)), random, jit::is_x64 ? 6 : 20);
        }
    }
}

std::string operand(int dst, int src, bool immediate) {
    constexpr int32_t awkward[] = {0, 1, -1, 31, 32, 64, 129, -129, INT32_MIN, INT32_MAX};
    return immediate ? std::to_string(awkward[(dst + src) % 10]) : fmt::format("r{}", src);
}

void arithmetic(const opcodes::Row<AluOp>& row) {
    for (const Width width : {Width::w32, Width::w64}) {
        for (const bool immediate : {false, true}) {
            if ((immediate && opcodes::extends_sign(row.meaning)) ||
                (row.meaning == AluOp::movsx32 && width == Width::w32))
                continue;
            on_every_register([&](int dst, int src, int) {
                return fmt::format("{} r{}{}", mnemonic(row.meaning, width), dst,
                                   row.meaning == AluOp::neg ? "" : ", " + operand(dst, src, immediate));
            });
        }
    }
}

void branches(const opcodes::Row<Condition>& row) {
    for (const char* width : {"32", ""})
        for (const bool immediate : {false, true})
            on_every_register([&](int dst, int src, int base) {
                return fmt::format("{}{} r{}, {}, +1; stdw [r{}+80], 77", row.name, width, dst,
                                   operand(dst, src, immediate), base);
            });
}

void atomics(const opcodes::Row<AtomicOp>& row) {
    for (const char* width : {"32", ""})
        for (const char* fetch : {"fetch ", ""})
            on_every_register([&](int, int src, int base) {
                const bool compares_a_pointer = row.meaning == AtomicOp::compare_exchange && base == 0;
                return compares_a_pointer ? ""
                                          : fmt::format("lock {}{}{} [r{}+80], r{}", fetch, row.name, width, base, src);
            });
}

void accesses(const opcodes::Row<uint8_t>& row) {
    on_every_register([&](int dst, int src, int base) {
        return fmt::format("stx{0} [r{1}+81], r{3}; st{0} [r{1}+88], {4}; ldx{5}{0} r{2}, [r{1}+83]", row.name, base,
                           dst, src, operand(dst, src, true), row.meaning < 8 && src % 2 ? "s" : "");
    });
}

void swaps(const opcodes::Row<ByteSwap::Order>& row) {
    on_every_register([&](int dst, int src, int) { return fmt::format("{}{} r{}", row.name, 16 << src % 3, dst); });
}

void generated_programs() {
    Random random(8);
    int accepted_count = 0;
    for (int i = 0; i < 3000; ++i) {
        const Judgement judgement = verify(random_program(random, memory_hook, memory_size));
        if (const auto* program = std::get_if<Verified>(&judgement)) {
            expect_as_interpreted(*program, random, 4);
            ++accepted_count;
        }
    }
    expect(accepted_count > 1500, "most to be accepted");
}

void helpers_are_called() {
    Random random(9);
    for (const char* call : {"call 5", "mov r3, 5; call r3"}) {
        const std::string source = fmt::format(
            "mov r6, r1; ldxdw r1, [r6]; call local f; stxdw [r6+8], r0; exit\n"
            "f: stxw [r10-4], r1; {}; ldxw r7, [r10-4]; add r0, r7; exit",
            call);
        expect_as_interpreted(accepted(assembled(source, memory_hook, memory_size)), random, 4);
    }
}

const Suite alu_suite("vm/jit/selection/arithmetic", [] { return rows(opcodes::alu, arithmetic); });
const Suite branch_suite("vm/jit/selection/branches", [] { return rows(opcodes::conditions, branches); });
const Suite atomic_suite("vm/jit/selection/atomics", [] { return rows(opcodes::atomics, atomics); });
const Suite access_suite("vm/jit/selection/accesses", [] { return rows(opcodes::sizes, accesses); });
const Suite swap_suite("vm/jit/selection/swaps", [] { return rows(opcodes::swaps, swaps); });
const Suite whole("vm/jit/selection", [] {
    return Cases{{"generated programs match the interpreter", generated_programs},
                 {"helpers are called", helpers_are_called}};
});

}  // namespace
}  // namespace weir::test
