// Offsets, immediates and distances on both sides of what a CPU's instructions have room for.

#include <fstream>

#include "tests/support/programs.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/jit/scalar.hpp"

namespace weir::test {
namespace {

void require_jit() {
    if (!cpu_supports(EngineKind::scalar)) skip_test("this CPU has no JIT");
}

void expect_same_on(const std::string& source, const Octets& memory) {
    require_jit();
    const Verified program = accepted(assembled(source + "exit", memory_hook, memory.size()));
    Octets interpreted = memory, compiled = memory;
    expect_equal(run_on_memory(program, compiled, EngineKind::scalar),
                 run_on_memory(program, interpreted, EngineKind::interpreter), source);
    expect(compiled == interpreted, "the same memory after:\n" + source);
}

/// Appends `instruction`, and then stirs the register that it sets into r0.
void add_step(std::string& source, std::string_view instruction, int result) {
    source += fmt::format("{}; mul r0, 31; add r0, r{}\n", instruction, result);
}

void offsets(const opcodes::Row<uint8_t>& row) {
    Octets memory(1 << 16 | 8);
    for (Random random(1); uint8_t& byte : memory) byte = random.next();
    const int size = row.meaning;
    std::string source = "add r1, 32768; mov r0, 1\n";
    for (const int edge : {-32768, -4096, -256, 0, 256, 4096, 8192, 16384, 32760}) {
        for (const int offset : {edge - size, edge - 1, edge, edge + 1}) {
            if (offset < INT16_MIN) continue;
            const std::string place = fmt::format("[r1{:+}]", offset);
            add_step(source, fmt::format("ldx{} r2, {}", row.name, place), 2);
            if (size < 8) add_step(source, fmt::format("ldxs{} r2, {}", row.name, place), 2);
            add_step(source, fmt::format("st{0} {1}, -74565; ldx{0} r2, {1}; stx{0} {1}, r0", row.name, place), 2);
            if (size < 4 || offset % size != 0) continue;
            for (const char* atomic : {"fetch add", "cmpxchg"})
                add_step(source, fmt::format("lock {}{} {}, r2", atomic, size == 4 ? "32" : "", place), 2);
        }
    }
    for (const int depth : {size, 256, 256 + size, 512})
        add_step(source, fmt::format("stx{0} [r10-{1}], r0; mov r2, r10; ldx{0} r2, [r2-{1}]", row.name, depth), 2);
    expect_same_on(source, memory);
}

void immediates() {
    constexpr int32_t edges[] = {0,       1,          4095,       4096,       4097,     0xffff,
                                 0x10000, 0x00ff00ff, 0x12345678, 0x55555555, INT32_MAX};
    for (const int32_t edge : edges) {
        for (const int32_t value : {edge, -edge, ~edge}) {
            Octets memory(24);
            for (int i = 0; i < 3; ++i) store(&memory[8 * i], int64_t{value} + i - 1);
            std::string source = "mov r0, 1\n";
            for (const char* width : {"32", ""}) {
                for (const char* op : {"add", "sub", "mul", "sdiv", "mod", "and", "or", "xor", "mov"})
                    add_step(source, fmt::format("mov r2, r0; {}{} r2, {}", op, width, value), 2);
                for (const char* jump : {"jeq", "jgt", "jslt", "jset"})
                    for (const int at : {0, 8, 16})
                        add_step(source,
                                 fmt::format("ldxdw r2, [r1+{}]; {}{} r2, {}, +1; add r0, 1", at, jump, width, value),
                                 2);
            }
            expect_same_on(source, memory);
        }
    }
}

/// On AArch64 each of these loads is ten instructions, so the branches, the way out for a short packet and the
/// callback are all more than 1 MiB away.
void long_distances() {
    require_jit();
    constexpr int loads = 27'000;
    Code code = assemble(
                    "mov r6, r1; ldxw r7, [r6]; mov r8, 2; jeq r7, 60, +0;"
                    "lddw r2, code 0; mov r1, 5; mov r3, 0; mov r4, 0; call 181; mov r9, r0;"
                    "ldxw r7, [r6]; add r7, -74605;"
                    "sub r8, 1; jne r8, 0, +0; add r0, r9; exit;"
                    "mov r0, 77; exit;"
                    "mov r0, 0; exit")
                    .code;
    constexpr Pc skip = 3, address = 4, body = 13, again = body + loads + 1;
    code.insert(code.begin() + body, loads, PacketLoad{2, r7, 74565});
    std::get<Branch>(code[skip]).target = again + 3;
    std::get<LoadImmediate>(code[address]).value = again + 5 - (address + 1);
    std::get<Branch>(code[again]).target = body;

    const Verified program = accepted({.name = "long", .hook = &socket_hook, .slots = encode(code)});
    Instance instance({program}, std::make_shared<MapStore>(program.program().maps), EngineKind::scalar);
    const Octets bytes(100, 1);
    for (const auto& [size, verdict] : {std::pair{100U, 0x0101U + 5}, {60U, 77U}, {20U, 0U}})
        expect_equal(instance.run(0, {bytes.data(), size, size}).verdict, verdict);
}

void code_is_not_writable() {
    require_jit();
    const jit::Executable code = jit::compile_scalar(accepted(assembled("mov r0, 0; exit")));
    const auto entry = reinterpret_cast<uintptr_t>(code.entry<void*>());
    std::ifstream mappings("/proc/self/maps");
    uintptr_t first = 0, end = 0;
    char dash = 0;
    for (std::string rest; std::getline(mappings >> std::hex >> first >> dash >> end >> std::ws, rest);)
        if (first <= entry && entry < end) return expect_equal(rest.substr(0, 4), "r-xp");
    fail_test("the code is in no mapping");
}

const Suite offset_suite("vm/jit/encoding/offsets", [] { return rows(opcodes::sizes, offsets); });
const Suite encoding_suite("vm/jit/encoding", [] {
    return Cases{
        {"immediates", immediates}, {"long distances", long_distances}, {"code is not writable", code_is_not_writable}};
});

}  // namespace
}  // namespace weir::test
