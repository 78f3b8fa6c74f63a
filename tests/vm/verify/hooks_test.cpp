// Packets, maps, helpers, references, locks and callbacks.

#include <linux/bpf.h>

#include "tests/support/programs.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

const Maps& test_maps() {
    static const Maps maps = {
        {.name = "table", .type = BPF_MAP_TYPE_HASH, .key_size = 4, .value_size = 16, .max_entries = 8},
        {.name = "locked",
         .type = BPF_MAP_TYPE_ARRAY,
         .key_size = 4,
         .value_size = 16,
         .max_entries = 8,
         .lock_offset = 8},
        {.name = "ring", .type = BPF_MAP_TYPE_RINGBUF, .max_entries = 4096},
        {.name = ".rodata",
         .type = BPF_MAP_TYPE_ARRAY,
         .key_size = 4,
         .value_size = 8,
         .max_entries = 1,
         .is_global_data = true,
         .data = {'%', 'd', 0, 0, 1},
         .frozen = true},
        {.name = "outer",
         .type = BPF_MAP_TYPE_ARRAY_OF_MAPS,
         .key_size = 4,
         .value_size = 4,
         .max_entries = 1,
         .inner = 0},
        {.name = "next", .type = BPF_MAP_TYPE_PROG_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1},
    };
    return maps;
}

/// Each program starts with the context in r6, `data` in r7, `data_end` in r8, an unknown number in r9 and a key on the
/// stack, and can end by jumping to `out`. FIND and LOCKED look up the key, and RESERVE takes 8 bytes of the ring.
Program program_of(std::string source, const Hook& hook) {
    constexpr std::pair<std::string_view, std::string_view> words[] = {
        {"FIND", "lddw r1, map 0; KEY; call 1"},
        {"LOCKED", "lddw r1, map 1; KEY; call 1"},
        {"KEY", "mov r2, r10; sub r2, 4"},
        {"RESERVE", "lddw r1, map 2; mov r2, 8; mov r3, 0; call 131"},
        // It must come last, and its callback first after the bar.
        {"LOOP", "mov r3, r10; sub r3, 16; mov r4, 0; lddw r2, code 4; call 181"},
    };
    const size_t split = std::min(source.find('|'), source.size());
    const int data = &hook == &xdp_hook ? 0 : 76;
    source = fmt::format(
        "mov r6, r1; ldxw r7, [r6+{}]; ldxw r8, [r6+{}]; ldxw r9, [r6+12]; stw [r10-4], 0\n{}\nout: mov r0, 0; "
        "exit\n{}",
        data, data + 4, source.substr(0, split), source.substr(std::min(split + 1, source.size())));
    for (const auto& [word, code] : words)
        for (size_t at; (at = source.find(word)) != source.npos;) source.replace(at, word.size(), code);
    Program program = assembled(source, hook);
    program.maps = std::make_shared<const Maps>(test_maps());
    return program;
}

struct Row {
    const char* name;
    const char* source;
    const char* refusal = nullptr;  ///< Part of its cause, its notes or its remedy.
    const Hook* hook = &xdp_hook;
};

constexpr Row packets[] = {
    {"a checked read", "mov r1, r7; add r1, 34; jgt r1, r8, out; ldxw r0, [r7+30]"},
    {"one byte more", "mov r1, r7; add r1, 34; jgt r1, r8, out; ldxw r0, [r7+31]",
     "checked for 34 bytes; this needs 35"},
    {"no check", "ldxb r0, [r7]", "first return if data + 1 > data_end"},
    {"a strict check gives one more", "jge r7, r8, out; ldxb r0, [r7]"},
    {"and only one", "jle r8, r7, out; ldxh r0, [r7]", "may be shorter"},
    {"the wrong side of a check", "mov r1, r7; add r1, 4; jle r1, r8, out; ldxb r0, [r7]", "may be shorter"},
    {"a signed check", "mov r1, r7; add r1, 4; jsgt r1, r8, out; ldxb r0, [r7]", "could reveal an address"},
    {"before the start", "mov r1, r7; add r1, 4; jgt r1, r8, out; ldxb r0, [r7-1]", "before the start"},
    {"at the end", "ldxb r0, [r8-1]", "no bytes to touch"},
    {"moving the end", "add r8, 8", "has to stay"},
    {"a variable offset", "and r9, 60; add r7, r9; mov r1, r7; add r1, 8; jgt r1, r8, out; ldxdw r0, [r7]"},
    {"a check of another variable offset",
     "and r9, 60; mov r1, r7; add r1, r9; add r1, 8; jgt r1, r8, out; rsh r9, 1; add r7, r9; ldxdw r0, [r7]",
     "may be shorter"},
    {"an offset added after the check", "mov r1, r7; add r1, 8; jgt r1, r8, out; and r9, 7; add r7, r9; ldxb r0, [r7]"},
    {"too much added after the check", "mov r1, r7; add r1, 8; jgt r1, r8, out; and r9, 7; add r7, r9; ldxh r0, [r7]",
     "may be shorter"},
    {"a spilled pointer learns from a check",
     "and r9, 60; add r7, r9; stxdw [r10-16], r7; add r7, 2; jgt r7, r8, out; ldxdw r1, [r10-16]; ldxh r0, [r1]"},
    {"distances survive a join",
     "mov r1, r7; add r1, 20; jeq r9, 0, +2; add r7, 4; add r1, 4; jgt r1, r8, out; ldxw r0, [r7+16]"},
    {"but not different ones",
     "mov r1, r7; add r1, 20; jeq r9, 0, +2; add r7, 4; add r1, 3; jgt r1, r8, out; ldxw r0, [r7+16]",
     "may be shorter"},
    {"a check that is remembered in a flag",
     "mov r2, 0; mov r1, r7; add r1, 4; jgt r1, r8, +1; mov r2, 1; jeq r2, 0, out; ldxw r0, [r7]"},
    {"a walk to the end", "top: mov r1, r7; add r1, 16; jgt r1, r8, out; ldxw r0, [r7]; mov r7, r1; ja top"},
    {"options",
     "mov r3, 0; top: mov r1, r7; add r1, 2; jgt r1, r8, out; ldxb r2, [r7+1]; add r7, r2; add r3, 1; jlt r3, 20, top"},
    {"options that need not advance",
     "top: mov r1, r7; add r1, 2; jgt r1, r8, out; ldxb r2, [r7+1]; add r7, r2; ja top", "end"},
    {"the length as a number",
     "sub r8, r7; stxdw [r10-16], r8; lddw r1, map 0; KEY; mov r3, r10; sub r3, 16; stdw [r10-8], 0; mov r4, 0; call "
     "2"},
    {"a check of the length", "sub r8, r7; jlt r8, 14, out; ldxb r0, [r7+13]"},
    {"of too little length", "add r7, 2; sub r8, r7; jslt r8, 14, out; ldxb r0, [r7+14]", "may be shorter"},
    {"of a length from before the packet moved",
     "sub r8, r7; mov r1, r6; mov r2, 4; call 44; jlt r8, 14, out; ldxw r7, [r6]; ldxb r0, [r7]", "may be shorter"},
    {"a walk until the end is met",
     "mov r2, 0; top: jeq r7, r8, out; ldxb r0, [r7]; add r7, 1; add r2, 1; jlt r2, 9, top"},
    {"a walk that can step over the end",
     "mov r2, 0; top: jeq r7, r8, out; ldxb r0, [r7]; add r7, 2; add r2, 1; jlt r2, 9, top", "may be shorter"},
    {"the length in 32 bits", "mov32 r1, r8; sub32 r1, r7; stxw [r10-8], r1"},
    {"half an address", "mov32 r0, r7; exit", "would reveal an address"},
    {"half an address, compared", "mov32 r0, r7; jeq r0, 0, out", "half of a pointer"},
    {"half an address, less a number", "mov32 r0, r7; sub32 r0, r9", "could reveal"},
    {"a pointer after the packet moves",
     "mov r1, r7; add r1, 4; jgt r1, r8, out; mov r1, r6; mov r2, 4; call 44; ldxb r0, [r7]",
     "read data and data_end again"},
    {"a spilled one too",
     "jge r7, r8, out; stxdw [r10-16], r7; mov r1, r6; mov r2, 4; call 44; ldxdw r1, [r10-16]; ldxb r0, [r1]",
     "may move it"},
    {"a caller's too", "jge r7, r8, out; mov r1, r6; call local f; ldxb r0, [r7] | f: mov r2, 4; call 44; exit",
     "may move it"},
    {"a length after the packet moves", "jge r7, r8, out; mov r1, r6; mov r2, 4; call 44; ldxw r7, [r6]; ldxb r0, [r7]",
     "may be shorter"},
    {"metadata", "ldxw r1, [r6+8]; mov r2, r1; add r2, 4; jgt r2, r7, out; stw [r1], 1"},
    {"metadata checked against the wrong end", "ldxw r1, [r6+8]; mov r2, r1; add r2, 4; jgt r2, r8, out; stw [r1], 1",
     "could reveal"},
    {"an address in the packet", "mov r1, r7; add r1, 8; jgt r1, r8, out; stxdw [r7], r10", "could reveal an address"},
    {"an atomic on the packet", "mov r1, r7; add r1, 8; jgt r1, r8, out; lock add [r7], r9", "atomic"},
    {"a packet load says nothing of direct access", "ldabsw 0; ldxb r0, [r7]", "may be shorter", &tc_hook},
    {"tc may write the packet and the mark", "jge r7, r8, out; stb [r7], 0; stw [r6+8], 1", nullptr, &tc_hook},
    {"a cgroup may not write the packet", "jge r7, r8, out; stb [r7], 0", "read-only", &cgroup_hook},
    {"a cgroup's verdict", "mov r0, r9; exit", "takes 0 to 3", &cgroup_hook},
    {"half of a pointer field", "ldxh r0, [r6+76]", "no such field", &tc_hook},
};

constexpr Row maps[] = {
    {"a checked look-up", "FIND; jeq r0, 0, out; lock add [r0+8], r9"},
    {"no null check", "FIND; ldxb r0, [r0]", "compare it with NULL first"},
    {"a copy learns from the check", "FIND; stxdw [r10-16], r0; jeq r0, 0, out; ldxdw r1, [r10-16]; ldxb r0, [r1]"},
    {"another look-up does not", "FIND; mov r7, r0; FIND; jeq r0, 0, out; ldxb r0, [r7]", "may be null"},
    {"nor does an earlier round's",
     "mov r7, 0; mov r8, 0; top: FIND; jne r8, 0, +3; mov r7, r0; mov r8, 1; ja top; jeq r0, 0, out; ldxb r0, [r7]",
     "may be null"},
    {"moving before the check", "FIND; add r0, 1; jeq r0, 0, out", "compare it with NULL first"},
    {"past the value", "FIND; jeq r0, 0, out; ldxw r0, [r0+13]", "outside the 16 bytes of a value of table"},
    {"an index bounded through a copy",
     "FIND; jeq r0, 0, out; mov r1, r9; add r1, 1; jgt r1, 16, out; add r0, r9; ldxb r0, [r0]"},
    {"an offset bounded through its index",
     "FIND; jeq r0, 0, out; mov r1, r9; lsh r1, 2; add r0, r1; jgt r9, 3, out; ldxw r0, [r0]"},
    {"but no further", "FIND; jeq r0, 0, out; mov r1, r9; lsh r1, 2; add r0, r1; jgt r9, 4, out; ldxw r0, [r0]",
     "offset 0 to 16"},
    {"an extension that changes the copy",
     "FIND; jeq r0, 0, out; add r9, r9; mov r1, r9; lsh r1, 32; rsh r1, 32; jgt r1, 3, out; add r0, r9; ldxb r0, [r0]",
     "outside"},
    {"a copy that wraps",
     "FIND; jeq r0, 0, out; mov32 r1, r9; add32 r1, 1; jgt32 r1, 16, out; add r0, r9; ldxb r0, [r0]", "from 0 to 15"},
    {"an address in a map", "FIND; jeq r0, 0, out; stxdw [r0], r0", "could reveal an address"},
    {"an address as a key", "stxdw [r10-8], r6; FIND", "part of an address"},
    {"an unwritten key", "lddw r1, map 0; mov r2, r10; sub r2, 6; call 1", "the first such byte is at offset -6"},
    {"the distance between two values", "FIND; jeq r0, 0, out; mov r7, r0; FIND; jeq r0, 0, out; sub r0, r7",
     "could reveal"},
    {"reading a map's own bytes", "lddw r1, map 0; ldxb r0, [r1]", "no bytes to touch"},
    {"a map that is not there", "lddw r1, map 6", "no map 6"},
    {"the wrong kind of map", "lddw r1, map 2; KEY; call 1", "does not work on ring"},
    {"a constant decides a branch", "lddw r1, map_value 3; ldxw r1, [r1+4]; jeq r1, 1, out; ldxb r0, [r9]"},
    {"writing a constant", "lddw r1, map_value 3; stb [r1], 0", "read-only"},
    {"updating a constant", "lddw r1, map 3; KEY; call 3", "read-only"},
    {"a map of maps",
     "lddw r1, map 4; KEY; call 1; jeq r0, 0, out; mov r1, r0; KEY; call 1; jeq r0, 0, out; ldxdw r0, [r0+8]"},
    {"an unchecked member", "lddw r1, map 4; KEY; call 1; mov r1, r0; KEY; call 1", "compare it with NULL first"},
};

constexpr Row helpers[] = {
    {"a helper fills a buffer",
     "mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, 8; call 189; jne r0, 0, out; ldxdw r0, [r10-16]"},
    {"but not if it fails", "mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, 8; call 189; ldxdw r0, [r10-16]",
     "may not have been written"},
    {"unless it clears it then",
     "mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, 8; call 26; ldxdw r0, [r10-16]", nullptr, &tc_hook},
    {"printing the kernel's memory", "stw [r10-8], 0x736b7025; mov r1, r10; sub r1, 8; mov r2, 5; mov r3, r9; call 6",
     "%pk"},
    {"printing a string", "stw [r10-8], 0x7325; mov r1, r10; sub r1, 8; mov r2, 3; lddw r3, map_value 3; call 6"},
    {"only as far as it surely does",
     "and r9, 7; add r9, 1; mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, r9; call 189; jne r0, 0, out; ldxh "
     "r0, [r10-16]",
     "may not have been written"},
    {"and overwrites what was known",
     "stdw [r10-16], 0; mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, 1; call 189; ldxdw r1, [r10-16]; jeq "
     "r1, 0, out; ldxb r0, [r9]",
     "not a pointer"},
    {"a size beyond the buffer", "mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, 17; call 189",
     "bpf_xdp_load_bytes writes 17 bytes"},
    {"an unbounded size", "mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, r9; call 189", "argument 4"},
    {"a size that may be zero", "and r9, 7; mov r1, r6; mov r2, 0; mov r3, r10; sub r3, 16; mov r4, r9; call 189",
     "above 0"},
    {"a moved context", "mov r1, r6; add r1, 4; mov r2, 0; call 44", "has not been moved"},
    {"another hook's helper", "mov r1, r6; call 19", "bpf_skb_vlan_pop, which the xdp hook does not offer"},
    {"printing a number", "lddw r1, map_value 3; mov r2, 3; mov r3, r9; mov r4, r6; call 6"},
    {"printing an address", "lddw r1, map_value 3; mov r2, 3; mov r3, r6; call 6", "would reveal an address"},
    {"a tail call", "mov r1, r6; lddw r2, map 5; mov r3, r9; call 12"},

    {"a record", "RESERVE; jeq r0, 0, out; stdw [r0], 1; mov r1, r0; mov r2, 0; call 132"},
    {"past a record", "RESERVE; jeq r0, 0, out; stb [r0+8], 1", "outside the 8 bytes of the record"},
    {"a record that is kept on one path", "RESERVE; jeq r0, 0, out; jeq r9, 0, out; mov r1, r0; mov r2, 0; call 133",
     "holds a record"},
    {"a record that is used afterwards",
     "RESERVE; jeq r0, 0, out; mov r7, r0; mov r1, r0; mov r2, 0; call 132; stb [r7], 0", "given back"},
    {"a record for each round", "top: RESERVE; jne r0, 0, top", "takes another"},
    {"a record across a tail call", "RESERVE; mov r1, r6; lddw r2, map 5; mov r3, 0; call 12",
     "makes a tail call while"},
    {"a record across a packet load", "RESERVE; ldabsb 0", "can end the program", &tc_hook},
    {"a socket",
     "mov r1, r6; KEY; mov r3, 4; mov r4, 0; mov r5, 0; call 84; jeq r0, 0, out; ldxw r2, [r0+4]; mov r1, r0; call 86"},
    {"the packet's own socket", "ldxdw r1, [r6+168]; jeq r1, 0, out; call 86", "has taken", &tc_hook},

    {"a lock",
     "LOCKED; jeq r0, 0, out; mov r7, r0; add r7, 8; mov r1, r7; call 93; stdw [r7-8], 1; mov r1, r7; call 94"},
    {"a lock that is kept", "LOCKED; jeq r0, 0, out; mov r1, r0; add r1, 8; call 93", "holds a lock"},
    {"a call under a lock", "LOCKED; jeq r0, 0, out; mov r1, r0; add r1, 8; call 93; call 5", "while it holds a lock"},
    {"another value's lock",
     "LOCKED; jeq r0, 0, out; mov r7, r0; add r7, 8; LOCKED; jeq r0, 0, out; mov r1, r0; add r1, 8; call 93; mov r1, "
     "r7; call 94",
     "does not hold"},
    {"not a lock", "LOCKED; jeq r0, 0, out; mov r1, r0; call 93", "struct bpf_spin_lock"},
    {"touching a lock", "LOCKED; jeq r0, 0, out; stb [r0+11], 0", "where its lock is"},

    {"a callback's index is bounded", "stdw [r10-16], 0; mov r1, 8; LOOP | add r2, r1; stb [r2], 1; mov r0, 0; exit"},
    {"by the count", "stdw [r10-16], 0; mov r1, 17; LOOP | add r2, r1; stb [r2], 1; mov r0, 0; exit",
     "outside the stack"},
    {"a million rounds of counting",
     "stdw [r10-16], 0; mov r1, 1000000; LOOP | ldxdw r1, [r2]; add r1, 1; stxdw [r2], r1; mov r0, 0; exit"},
    {"what goes wrong only in a later round",
     "stdw [r10-16], 0; mov r1, 99; LOOP | ldxdw r1, [r2]; add r1, 1; stxdw [r2], r1; add r2, r1; stb [r2+8], 0; mov "
     "r0, 0; exit",
     "outside the stack"},
    {"a cursor that a callback advances",
     "stxdw [r10-16], r7; stxdw [r10-8], r8; mov r1, 99; LOOP |"
     "mov r0, 1; ldxdw r3, [r2]; ldxdw r4, [r2+8]; jge r3, r4, +4; ldxb r5, [r3]; add r3, r5; stxdw [r2], r3; mov r0, "
     "0; exit"},
};

void check(const Row& row) {
    const Program program = program_of(row.source, *row.hook);
    if (!row.refusal) return expect(accepted(program).facts().max_instructions > 0, "a cost");
    const Judgement judgement = verify(program);
    const auto* refusal = std::get_if<Refusal>(&judgement);
    expect(refusal && refusal->kind == Refusal::Kind::rejected, "a rejection");
    std::string said = refusal->cause + '\n' + refusal->remedy;
    for (const Refusal::Note& note : refusal->notes) said += '\n' + note.text;
    expect_contains(said, row.refusal);
}

void facts_describe_the_program() {
    const Facts reader = accepted(program_of("FIND; mov r1, 1000; LOOP | mov r0, 0; exit", xdp_hook)).facts();
    expect_equal(reader.max_instructions, 17U + 1000 * 2, "the cost");
    expect_equal(reader.map_bytes, 8U * (8 + 16), "the maps' memory");
    expect(reader.at[9].map == 0U && !reader.changes_packet, "the look-up's map to be known, and the packet unchanged");
    expect(accepted(program_of("jge r7, r8, out; stb [r7], 0", xdp_hook)).facts().changes_packet, "a change");
    const Facts either =
        accepted(program_of("lddw r1, map 0; jeq r9, 0, +2; lddw r1, map 1; KEY; call 1", xdp_hook)).facts();
    expect(either.at[12].reached && !either.at[12].map, "no one map for a look-up in either");
}

const Suite packet_suite("vm/verify/packets", [] { return rows(packets, check); });
const Suite map_suite("vm/verify/maps", [] { return rows(maps, check); });
const Suite helper_suite("vm/verify/helpers", [] { return rows(helpers, check); });
const Suite fact_suite("vm/verify/facts",
                       [] { return Cases{{"facts describe the program", facts_describe_the_program}}; });

}  // namespace
}  // namespace weir::test
