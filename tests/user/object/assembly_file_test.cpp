#include "user/object/assembly_file.hpp"

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"
#include "tools/fuzz/generate/programs.hpp"

namespace weir::test {
namespace {

struct BadDeclaration {
    const char* name;
    const char* text;
    const char* message;
};

constexpr BadDeclaration bad_declarations[] = {
    {"an unknown hook", ".hook kprobe", "in.s:1: there is no such hook"},
    {"an unknown type", "\n.map m tree", "in.s:2: expected a type of map"},
    {"an unknown attribute", ".map m hash keys 4", "expected key, value"},
    {"a name twice", ".map m hash\n.map m array", "in.s:2: an earlier map has that name"},
    {"a map within itself", ".map m array_of_maps inner 0", "not an earlier one"},
    {"a lock past the end", ".map m array value 8 lock 5", "not within its value"},
    {"global data in a hash", ".map m hash entries 1 global", "must be an array"},
    {"global data with a long key", ".map m array key 0xffffffff value 1 entries 1 global", "4-byte keys"},
    {"too much data", ".map m array key 4 value 1 entries 1 global data 1 2", "does not fit"},
};

void maps_are_declared() {
    const Program program = read_assembly(
        ".hook xdp\n.map limits array key 4 value 2 entries 1 global frozen data 7 1\n"
        "lddw r1, map_value 0; ldxh r0, [r1]; jeq r0, 0x107, +1; ldxb r0, [r1+2]; exit",
        "in.s", tc_hook);
    expect_equal(program.hook->name, "xdp");
    expect_equal(program.origin(0).line, 3U);
    expect_equal(accepted(program).facts().max_instructions, 4U, "the cost, which the constant decides");
}

void programs_read_back() {
    Random random(3);
    for (int i = 0; i < 200; ++i) {
        const Program program = fuzz::random_program(random);
        const Code code = well_formed(program, decode(program.slots));
        const std::string text = write_assembly(program, code);
        const Program again = read_assembly(text, "in.s");
        expect(again.slots == program.slots && again.hook == program.hook, "the same program");
        expect_equal(again.maps->size(), program.maps->size());
        expect_equal(write_assembly(again, code), text);
    }
}

const Suite assembly_suite("object/assembly", [] {
    Cases cases = rows(bad_declarations, [](const BadDeclaration& row) {
        expect_error([&] { read_assembly(row.text, "in.s"); }, row.message);
    });
    cases.insert(cases.end(), {{"maps are declared", maps_are_declared}, {"programs read back", programs_read_back}});
    return cases;
});

}  // namespace
}  // namespace weir::test
