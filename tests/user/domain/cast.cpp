#include "tests/user/domain/cast.hpp"

#include <fmt/core.h>

namespace weir::test {

void write_cast(const Scratch& folder) {
    const auto with_note = [](std::string_view body, std::string_view more_maps = {}, int size = 8) {
        return fmt::format(
            ".hook xdp\n.map note array key 4 value {} entries 1\n{}\n"
            "mov r6, r1; stw [r10-4], 0; lddw r1, map 0; mov r2, r10; add r2, -4; call 1; jeq r0, 0, out\n"
            "{}\nout: mov r0, 2; exit\n",
            size, more_maps, body);
    };
    folder.write("pass.s", ".hook xdp\nmov r0, 2\nexit\n");
    folder.write("drop.s", ".hook xdp\nmov r0, 1\nexit\n");
    folder.write("tc.s", ".hook tc\nmov r0, -1\nexit\n");
    folder.write("mark.s", with_note("mov r1, 1; lock add [r0], r1"));
    folder.write("spy.s", with_note("mov r1, r6; mov r2, 44; mov r3, r0; mov r4, 1; mov r5, 0x5ec2e7; call 189"));
    folder.write("gate.s", with_note("ldxb r1, [r0]; and r1, 1; jeq r1, 0, out; mov r0, 1; exit"));
    folder.write("copy.s", with_note("ldxb r2, [r0]; lddw r1, map_value 1; stxb [r1], r2",
                                     ".map copy array key 4 value 1 entries 1 global"));
    folder.write("wide.s", with_note("", "", 16));
    folder.write("scribble.s",
                 ".hook xdp\nldxw r2, [r1]; ldxw r3, [r1+4]; mov r4, r2; add r4, 1; jgt r4, r3, out\n"
                 "stb [r2], 1\nout: mov r0, 2; exit\n");
}

std::string domain_table(std::string_view name, std::string_view program, std::string_view rest) {
    return fmt::format("[[domain]]\nname = '{}'\n{}{}\n", name,
                       program.empty() ? "" : fmt::format("program = '{}.s'\n", program), rest);
}

}  // namespace weir::test
