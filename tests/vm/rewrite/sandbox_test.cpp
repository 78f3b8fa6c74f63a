// Programs that do not verify, run behind guards in userland and in the kernel.

#include "vm/rewrite/sandbox.hpp"

#include <future>
#include <numeric>

#include "tests/filters/filter.hpp"
#include "tests/support/process.hpp"
#include "tests/support/programs.hpp"
#include "tests/vm/runtime/rig.hpp"
#include "user/hook/test_run.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/verify/flows.hpp"

namespace weir::test {
namespace {

const auto& sandbox_maps() {
    static const auto maps = std::make_shared<const Maps>(Maps{
        {"array", BPF_MAP_TYPE_ARRAY, 4, 16, 2},
        {"locked", BPF_MAP_TYPE_ARRAY, 4, 16, 1, 0, {}, false, {}, false, {}, false, 8},
        {"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096},
        {".data", BPF_MAP_TYPE_ARRAY, 4, 8, 1, 0, {}, false, {}, true, {10, 11, 12, 13, 14, 15, 16, 17}},
    });
    return maps;
}

/// It starts with the context in r6, `data` in r7, `data_end` in r8, the input in r9 and a zero at r10-4.
Program unproven(std::string source) {
    constexpr std::pair<std::string_view, std::string_view> words[] = {
        {"FIND", "lddw r1, map 0; KEY; call @map_lookup_elem"},
        {"LOCK", "lddw r1, map 1; KEY; call @map_lookup_elem; mov r8, r0; mov r1, r0; add r1, 8; call @spin_lock"},
        {"OPEN", "mov r1, r8; add r1, 8; call @spin_unlock"},
        {"KEY", "mov r2, r10; add r2, -4"},
        {"RESERVE", "lddw r1, map 2; mov r2, 1024; mov r3, 0; call @ringbuf_reserve; mov r8, r0"},
        {"SUBMIT", "mov r1, r8; mov r2, 0; call @ringbuf_submit"},
        {"BUFFER", "mov r1, r10; add r1, -24; stdw [r1], 0x0403; stdw [r1+8], 0x0605"},
        {"AT_INPUT", "add r7, r9; ldxb r0, [r7]"},
    };
    for (const auto& [word, code] : words)
        for (size_t at; (at = source.find(word)) != source.npos;) source.replace(at, word.size(), code);
    return rig_program("ldxw r7, [r6]; ldxw r8, [r6+4]; ldxdw r9, [r7+14]; mov r0, 0; stxw [r10-4], r0\n" + source,
                       xdp_hook, sandbox_maps());
}

/// Apart from the input, each byte is the low part of its offset.
Octets frame_with(int64_t input, size_t size) {
    Octets frame(std::max<size_t>(size, 22));
    std::iota(frame.begin(), frame.end(), 0);
    store(&frame[14], input);
    frame.resize(size);
    return frame;
}

constexpr int64_t stops = -1;

struct Guarded {
    struct Run {
        int64_t input;
        int64_t result;
        size_t size = 64;
    };

    const char* name;
    const char* source;
    std::vector<Run> runs;
};

std::vector<Guarded> guarded_programs() {
    return {
        {"a fixed offset", "mov r0, 1; jeq r9, 0, +1; ldxb r0, [r7+40]", {{1, 40, 41}, {1, stops, 40}, {0, 1, 22}}},
        {"a small offset", "and r9, 255; AT_INPUT", {{63, 63}, {64, stops}}},
        {"a 32-bit offset", "mov32 r9, r9; AT_INPUT", {{63, 63}, {64, stops}, {0xffffffff, stops}}},
        {"any offset", "AT_INPUT", {{0, 0}, {63, 63}, {-1, stops}, {INT64_MIN, stops}, {int64_t{1} << 32, stops}}},
        {"a negative offset", "add r7, 30; sub r7, r9; ldxb r0, [r7+2]", {{32, 0}, {33, stops}, {-31, 63}}},
        {"a look back", "and r9, 63; add r7, r9; ldxb r0, [r7+1]; ldxb r0, [r7-2]", {{5, 3}, {1, stops}, {63, stops}}},
        {"a sum before its check", "add r7, r9; mov r0, 1; jgt r9, 99, +1; ldxb r0, [r7]", {{-1, 1}, {30, 30}}},
        {"a check that Linux ignores",
         "mov32 r9, r9; add r7, r9; mov r0, 1; jge r7, r8, +1; ldxb r0, [r7]",
         {{63, 63}, {64, 1}}},
        {"a length that Linux ignores",
         "sub r8, r7; mov r0, 1; jlt r8, 50, +1; ldxb r0, [r7+49]",
         {{0, 49}, {0, 1, 49}}},
        {"a write to the packet", "and r9, 255; add r7, r9; stb [r7], 7; ldxb r0, [r7]", {{63, 7}, {64, stops}}},
        {"a packet that has shrunk",
         "mov r1, r6; mov r2, 10; call @xdp_adjust_head; ldxw r7, [r6]; and r9, 255; AT_INPUT",
         {{53, 63}, {54, stops}}},
        {"metadata that is not there",
         "mov r0, 1; jeq r9, 0, +2; ldxw r1, [r6+8]; ldxb r0, [r1]",
         {{0, 1}, {1, stops}}},
        {"no free register",
         "mov r0, 0; mov r1, 1; mov r2, 2; mov r3, 3; mov r4, 4; mov r5, 5; mov r6, 6; mov r8, 8; add r7, r9;"
         "ldxb r7, [r7]; add r0, r1; add r0, r2; add r0, r3; add r0, r4; add r0, r5; add r0, r6; add r0, r7;"
         "add r0, r8; add r0, r9",
         {{30, 89}, {64, stops}}},

        {"a null value", "stxw [r10-4], r9; FIND; ldxb r0, [r0+3]", {{1, 0}, {2, stops}}},
        {"a sum before the test for null",
         "stxw [r10-4], r9; FIND; mov r1, r0; add r1, 8; mov r2, r0; mov r0, 1; jeq r2, 0, +1; ldxb r0, [r1]",
         {{1, 0}, {2, 1}}},
        {"an index of a value",
         "FIND; stb [r0+15], 9; add r0, r9; ldxb r0, [r0+1]",
         {{14, 9}, {-1, 0}, {15, stops}, {-2, stops}}},
        {"an index of a global", "lddw r0, map_value 3; add r9, r0; ldxb r0, [r9]", {{7, 17}, {8, stops}, {-1, stops}}},
        {"a remainder", "mod r9, 8; lddw r0, map_value 3; add r0, r9; ldxb r0, [r0]", {{15, 17}}},
        {"an index that is added early",
         "FIND; stb [r0+15], 9; mov r1, r0; add r1, r9; mov r0, 1; jeq r9, 99, +1; ldxb r0, [r1]",
         {{15, 9}, {99, 1}, {16, stops}, {-1, stops}}},
        {"a misaligned atomic", "FIND; add r0, r9; lock add [r0], r9; mov r0, 1", {{8, 1}, {4, stops}, {16, stops}}},
        {"an access that is never right",
         "mov r0, 1; jeq r9, 0, end; FIND; ldxdw r0, [r0+12]; end:",
         {{0, 1}, {1, stops}}},

        {"an index of the stack", "BUFFER; add r1, r9; ldxb r0, [r1]", {{9, 6}, {16, 0}, {24, stops}, {-1, stops}}},
        {"a write below the frame", "BUFFER; add r1, r9; stb [r1], 1; ldxb r0, [r7+30]", {{0, 30}, {-8, stops}}},
        {"a write over a stored pointer",
         "stxdw [r10-16], r7; mov r1, r10; add r1, -24; add r1, r9; stb [r1], 1; ldxdw r7, [r10-16]; ldxb r0, [r7+3]",
         {{7, 3}, {8, stops}}},
        {"unwritten stack", "ldxdw r0, [r10-64]", {{0, 0}}},

        {"a key in the packet",
         "and r9, 255; lddw r1, map 0; mov r2, r7; add r2, r9; call @map_lookup_elem; mov r0, 1",
         {{60, 1}, {61, stops}}},
        {"a size",
         "mov r1, r6; mov r2, 30; mov r3, r10; add r3, -16; mov r4, r9; call @xdp_load_bytes; ldxb r0, [r10-16]",
         {{16, 30}, {17, stops}, {0, stops}, {-1, stops}}},
        {"a size that is a distance",
         "BUFFER; and r9, 15; mov r4, r1; add r4, r9; sub r4, r1; add r4, 1; mov r3, r1; mov r1, r6; mov r2, 30; call "
         "@xdp_load_bytes; ldxb r0, [r10-9]",
         {{15, 45}, {0, 0}}},
        {"a buffer's place",
         "mov r1, r6; mov r2, 30; lddw r3, map_value 3; add r3, r9; mov r4, 4; call @xdp_load_bytes",
         {{4, 0}, {5, stops}}},

        // Four records would fill the ring, and a lock that stayed shut would hang the next run.
        {"a record is given back",
         "RESERVE; AT_INPUT; stxb [r8], r0; SUBMIT; mov r0, 1",
         {{64, stops}, {64, stops}, {64, stops}, {64, stops}, {1, 1}}},
        {"a record that is filled in a loop",
         "RESERVE; mov r1, r9; and r1, 1; add r7, r1; mov r1, r8;"
         "again: ldxb r0, [r7]; stxb [r1], r0; add r1, 1; add r7, 1; jne r0, r9, again; SUBMIT; "
         "mov r0, 1",
         {{5, 1}, {999, stops}}},
        {"a lock is opened", "LOCK; AT_INPUT; mov r7, r0; OPEN; mov r0, r7", {{64, stops}, {30, 30}}},
        {"a stop two calls deep",
         "RESERVE; mov r1, r7; mov r5, r9; call local outer; mov r7, r0; SUBMIT; mov r0, r7; exit\n"
         "outer: call local inner; add r0, 100; exit\ninner: add r1, r5; ldxb r0, [r1]",
         {{30, 130}, {64, stops}}},
        {"a caller's stack",
         "BUFFER; mov r2, r9; call local read; exit\nread: add r1, r2; mov r0, 1; jeq r2, 99, +1; ldxb r0, [r1]",
         {{8, 5}, {99, 1}, {24, stops}}},
        {"a stop in a callback",
         "RESERVE; stxdw [r10-16], r9; mov r1, 4; mov r3, r10; add r3, -16; mov r4, 0; lddw r2, code 8; call @loop;"
         "SUBMIT; mov r0, 1; ja +0; exit\n"
         "ldxdw r2, [r2]; add r2, r1; lddw r0, map_value 3; add r0, r2; ldxb r0, [r0]; mov r0, 0",
         {{4, 1}, {5, stops}}},

        {"a loop with no end", "mov r0, 1; again: jne r9, 0, again", {{0, 1}, {1, stops}}},
        {"a count", "mov r0, 0; again: add r0, 1; jlt r0, r9, again", {{2000, 2000}, {5000, stops}}},
        {"a long loop that needs no fuel", "mov r0, 0; again: add r0, 1; jlt r0, 9000, again", {{0, 9000}}},
        {"a search", "add r7, 22; again: ldxb r0, [r7]; add r7, 1; jne r0, r9, again", {{63, 63}, {64, stops}}},
        {"a sum of the whole packet",
         "mov r0, 0; again: add r7, 1; add r0, 1; ldxb r1, [r7-1]; jlt r7, r8, again",
         {{0, 1514, 1514}}},
        {"a walk over a value",
         "FIND; mov r1, r0; again: ldxb r0, [r1]; add r1, 1; add r9, -1; jne r9, 0, again",
         {{16, 0}, {17, stops}}},
        {"options of two kinds",
         "add r7, 22; again: ldxb r0, [r7]; jeq r0, r9, end; add r7, 1; jset r0, 1, again; ldxb r1, [r7];"
         "and r1, 3; add r7, r1; ja again; end:",
         {{26, 26}, {25, stops}}},
        {"nested loops",
         "mov r0, 0; mov r1, 0; outer: mov r2, 0; inner: add r0, 1; add r2, 1; jlt r2, r9, inner; add r1, 1;"
         "jlt r1, r9, outer",
         {{30, 900}, {9999, stops}}},
    };
}

Verified sandboxed(const Program& program, Ledger& ledger) try {
    return accepted(sandbox(program, ledger));
} catch (const Refusal& refusal) {
    fail_test(fmt::format("refused at instruction {}: {}", refusal.origin.instruction, refusal.cause));
}

uint64_t stops_in(Bytes ledger) {
    uint64_t total = 0;
    for (size_t at = Ledger::offset_of_stop(0); at < ledger.size(); at += sizeof total)
        total += load<uint64_t>(&ledger[at]);
    return total;
}

void check_runs(const Guarded& row, const auto& verdict_for, const auto& visit_ledger) {
    uint64_t expected_stops = 0;
    for (const Guarded::Run& run : row.runs) {
        const Octets frame = frame_with(run.input, run.size);
        const auto size = static_cast<uint32_t>(frame.size());
        expect_equal(verdict_for(Packet{frame.data(), size, size}),
                     run.result == stops ? int64_t{XDP_PASS} : run.result,
                     fmt::format("the verdict for {}", run.input));
        expected_stops += run.result == stops;
        uint64_t counted = 0;
        visit_ledger([&](Bytes, Bytes value) { counted = stops_in(value); });
        expect_equal(counted, expected_stops, fmt::format("the count of stops after {}", run.input));
    }
}

void check_in_userland(const Guarded& row) {
    Ledger ledger(sandbox_maps());
    const Verified program = sandboxed(unproven(row.source), ledger);
    for (const EngineKind kind : {EngineKind::interpreter, fastest_engine()}) {
        const auto maps = std::make_shared<MapStore>(program.program().maps);
        Instance instance({program}, maps, kind);
        check_runs(
            row, [&](const Packet& frame) { return instance.run(0, frame).verdict; },
            [&](const Map::Visitor& visit) { maps->at(ledger.index())->for_each(visit); });
    }
}

void check_in_kernel(const Guarded& row) {
    require_root("to load programs");
    Ledger ledger(sandbox_maps());
    const Verified program = sandboxed(unproven(row.source), ledger);
    std::async(std::launch::async, [&] {
        const MapStore maps(program.program().maps);
        TestRun kernel({&program, 1}, maps, "Dual BSD/GPL", [](const MapSpec&, Bytes) {});
        check_runs(
            row, [&](const Packet& frame) { return kernel.run(frame).value().verdict; },
            [&](const Map::Visitor& visit) { kernel.maps().for_each(ledger.index(), visit); });
    }).get();
}

const Suite sandbox_runs("sandbox runs", [] { return rows(guarded_programs(), check_in_userland); });
const Suite sandbox_kernel("sandbox live", [] { return rows(guarded_programs(), check_in_kernel); });

/// Those of filters/ that read the packet in place.
constexpr const char* direct_filters[] = {"blocklist", "checksums", "dns_names", "flows",
                                          "rewrite",   "syn_limit", "talkers"};

Program built(const std::string& name) {
    const auto path = std::filesystem::canonical("/proc/self/exe").parent_path() / "filters" / name;
    return read_object(bytes_of(read_file(path)), name).programs.at(0).program;
}

Verified sandboxed_filter(const std::string& name) {
    const Program unchecked = built(name + ".unchecked");
    Ledger ledger(unchecked.maps);
    Verified program = sandboxed(unchecked, ledger);
    expect(!ledger.stops().empty(), "it to need guards");
    return program;
}

/// Every filter passes a frame that is cut short, as a guard does.
void check_filter(const std::string& name) {
    const auto instance_of = [](const Verified& program) {
        return Instance({program}, std::make_shared<MapStore>(program.program().maps));
    };
    Instance checked = instance_of(accepted(built(name + ".o"))), guarded = instance_of(sandboxed_filter(name));
    for (size_t count = 0; const auto& frame : filters::generated_traffic()) {
        const auto size =
            static_cast<uint32_t>(++count % 8 == 0 ? std::min(frame.size(), 14 + count % 20) : frame.size());
        const Instance::Result expected = checked.run(0, {frame.data(), size, size}),
                               actual = guarded.run(0, {frame.data(), size, size});
        expect_equal(actual.verdict, expected.verdict, "the verdict");
        expect(std::ranges::equal(actual.frame, expected.frame), "the same frame");
    }
}

void load_filter(const std::string& name) {
    require_root("to load programs");
    const Verified program = sandboxed_filter(name);
    const MapStore contents(program.program().maps);
    const KernelMaps maps(contents, 0);
    const KernelProgram loaded(program, {maps.descriptors()});
}

template <void (*check)(const std::string&)>
Cases for_each_filter() {
    Cases cases;
    for (const char* name : direct_filters) cases.push_back({name, [=] { check(name); }});
    return cases;
}

const Suite sandbox_filters("sandbox filters", for_each_filter<check_filter>);
const Suite sandbox_filters_in_kernel("sandbox filters live", for_each_filter<load_filter>);

struct Unmendable {
    const char* name;
    const char* source;
    const char* cause;
};

constexpr Unmendable unmendable_programs[] = {
    {"the ledger, by its index", "lddw r1, map_value 4; stdw [r1], 0", "there is no map 4"},
    {"an address as a verdict", "mov r0, r7", "reveal an address"},
    {"a number as a pointer", "ldxb r0, [r9]", "not a pointer"},
    {"a record that is kept", "RESERVE; mov r0, 0", "while it holds a record"},
    {"a fixed place outside the stack", "stb [r10+0], 0", "outside the stack"},
    {"a stack with no room for guards", "stb [r10-512], 0", "too little stack"},
    {"a size and a place that both vary",
     "and r9, 7; lddw r3, map_value 3; add r3, r9; mov r4, 8; sub r4, r9; mov r1, r6; mov r2, 0; call @xdp_load_bytes",
     "outside the 8 bytes"},
    {"a walk over one of two values",
     "FIND; jne r9, 0, walk; FIND; walk: ldxb r1, [r0]; add r0, 1; jne r1, 0, walk; mov r0, 0", "bound the offset"},
};

const Suite sandbox_refusals("sandbox refusals", [] {
    return rows(unmendable_programs, [](const Unmendable& row) {
        Ledger ledger(sandbox_maps());
        try {
            sandbox(unproven(row.source), ledger);
        } catch (const Refusal& refusal) {
            return expect_contains(refusal.cause + refusal.remedy, row.cause);
        }
        fail_test("it was accepted");
    });
});

/// The source lines that have guards.
std::string guarded_lines(std::string_view source) {
    Program program = assembled(source, xdp_hook);
    for (const uint32_t line : assemble(source).lines) program.origins.push_back({.line = line});
    Ledger ledger(program.maps);
    sandboxed(program, ledger);
    std::string lines;
    for (const Ledger::Stop& stop : ledger.stops()) lines += fmt::format("{} ", stop.origin.line);
    return lines;
}

const Suite sandbox_guards("sandbox guards", [] {
    return Cases{
        {"a program that verifies is unchanged",
         [] {
             const Program program = assembled("mov r0, 2; ja +1; mov r0, 3; exit", xdp_hook);
             Ledger ledger(program.maps);
             const Program result = sandbox(program, ledger);
             expect(result.slots == program.slots && result.maps == program.maps, "the same program");
         }},
        {"what the program checks gets no guard",
         [] {
             expect_equal(guarded_lines("ldxw r2, [r1]; ldxw r3, [r1+4]; mov r4, r2; add r4, 20; mov r0, 2\n"
                                        "jgt r4, r3, end; ldxb r0, [r2+19]; jeq r0, 0, end\n"
                                        "ldxb r0, [r2+20]; jeq r0, 0, end\n"
                                        "ldxb r0, [r2+20]\n"
                                        "end: exit"),
                          "3 ");
         }},
        {"accesses in a row share the guard of the furthest",
         [] {
             expect_equal(guarded_lines("ldxw r2, [r1]\nldxb r0, [r2]\nldxb r0, [r2+9]\nldxb r0, [r2+5]; exit"), "3 ");
         }},
        {"a marked read stays marked",
         [] {
             Ledger ledger(sandbox_maps());
             const Verified program =
                 sandboxed(unproven(fmt::format("mov r1, r6; KEY; mov r3, r2; mov r2, 0; mov r4, r9; mov r5, {};"
                                                "call @xdp_load_bytes",
                                                secret_read_mark)),
                           ledger);
             const Code& code = program.code();
             expect(is_marked_read(code, std::ranges::find_if(code, is_packet_read) - code.begin()), "the mark");
         }},
    };
});

}  // namespace
}  // namespace weir::test
