#include "user/object/pipeline.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/clang.hpp"
#include "tests/support/test.hpp"
#include "tests/user/cli/run/workbench.hpp"
#include "user/object/map_match.hpp"
#include "user/policy/admission.hpp"
#include "vm/jit/instance.hpp"

namespace weir::test {
namespace {

/// Each row's two declarations of a value, and what is said of them.
struct Pairing {
    const char* name;
    const char* first;
    const char* second;
    const char* complaint;
};

constexpr Pairing pairings[] = {
    {"names of types do not count", "struct one { __u32 a; char b[4]; }", "const struct two { unsigned a; char b[4]; }",
     nullptr},
    {"a width", "struct { __u64 a; __u32 n; }", "struct { __u64 a; __u64 n; }",
     "value.n is an unsigned integer of 32 bits in first, but an unsigned integer of 64 bits in second"},
    {"a sign", "__u32", "__s32", "but a signed integer of 32 bits in second"},
    {"a byte order", "struct { __be16 port; }", "struct { __u16 port; }", "value.port is a big-endian integer"},
    {"fields in another order", "struct { int src, dst; }", "struct { int dst, src; }",
     R"(member 1 of value is "src" in first, but "dst" in second)"},
    {"a missing field", "struct { int a; }", "struct { int a, b; }",
     R"(member 2 of value is missing in first, but "b")"},
    {"a place", "struct { char a; int b; }", "struct __attribute__((packed)) { char a; int b; }",
     "value.b is at byte 4 in first, but at byte 1"},
    {"deep inside", "struct { struct { short x; } in[2]; }", "struct { struct { __u16 x; } in[2]; }",
     "value.in[].x is"},
    {"an array's length", "struct { char name[4]; }", "struct { char name[8]; }", "value.name is an array of 4"},
    {"a bit-field", "struct { __u8 a : 3; }", "struct { __u8 a : 4; }", "value.a is an unsigned integer of 3 bits"},
    {"an enumerator", "struct { enum { low, high } level; }", "struct { enum { low, high = 2 } level; }",
     "value.level.high is 1 in first, but 2"},
};

/// One object has every row's map, so that clang runs only twice.
Object declarations(const char* Pairing::* side) {
    std::string source = "#include \"weir.h\"\n";
    for (int row = 0; const Pairing& pairing : pairings)
        source += fmt::format(
            "struct {{ __uint(type, 1); __uint(max_entries, 1); __type(key, int); typeof({}) *value; }} m{} "
            "SEC(\".maps\");\n",
            pairing.*side, row++);
    return read_object(bytes_of(compile_bpf(source)), "declarations");
}

void check_pairing(const Pairing& pairing) {
    static const Object first = declarations(&Pairing::first), second = declarations(&Pairing::second);
    const auto name = fmt::format("m{}", std::ranges::find(pairings, pairing.name, &Pairing::name) - pairings);
    const auto match = [&] {
        check_match({&*std::ranges::find(*first.maps, name, &MapSpec::name), first.types.get(), "first"},
                    {&*std::ranges::find(*second.maps, name, &MapSpec::name), second.types.get(), "second"});
    };
    pairing.complaint ? expect_error(match, pairing.complaint) : match();
}

/// Stages that return fixed verdicts, and the pipeline's.
struct Relay {
    const char* name;
    const char* hook;
    int first, second;
    int verdict;
};

constexpr Relay relays[] = {
    {"XDP_PASS goes on", "xdp", 2, 1, 1},         {"XDP_TX does not", "xdp", 3, 1, 3},
    {"XDP_ABORTED does not", "xdp", 0, 2, 0},     {"TC_ACT_OK skips no stage", "tc", 0, 2, 2},
    {"TC_ACT_UNSPEC goes on", "tc", -1, 0, 0},    {"TC_ACT_SHOT does not", "tc", 2, 0, 2},
    {"a socket's 0 does not", "socket", 0, 9, 0}, {"a socket keeps the least", "socket", 20, 30, 20},
    {"congestion goes on", "cgroup", 3, 0, 0},    {"a cgroup's 0 does not", "cgroup", 0, 1, 0},
};

Stage text_stage(const std::string& name, const std::string& text) {
    const Scratch folder;
    folder.write(name, text);
    Stage stage = Stage::read(folder / name, {});
    stage.file.name = name;
    return stage;
}

ProgramFile pipeline_of(const std::string& first, const std::string& second) {
    return link_pipeline(std::array{text_stage("first.s", first), text_stage("second.s", second)});
}

void check_relay(const Relay& relay) {
    const auto stage = [&](int verdict) { return fmt::format(".hook {}\nmov32 r0, {}\nexit", relay.hook, verdict); };
    const ProgramFile file = pipeline_of(stage(relay.first), stage(relay.second));
    Instance instance({std::get<Verified>(judge(file.object.programs.at(0)))},
                      std::make_shared<MapStore>(file.object.maps));
    const std::string frame = six_frames().front();
    const auto size = static_cast<uint32_t>(frame.size());
    expect_equal(static_cast<int>(instance.run(0, {bytes_of(frame).data(), size, size}).verdict), relay.verdict);
}

std::string explanation(const ProgramFile& file) {
    const Object::Entry& entry = file.object.programs.at(0);
    return file.explain(entry.program, std::get<Refusal>(judge(entry)));
}

constexpr const char* xdp_passing = ".hook xdp\nmov r0, 2\nexit\n";

void refuses_what_does_not_fit() {
    expect_error([] { pipeline_of(xdp_passing, ".hook tc\nmov r0, 0\nexit"); }, "second.s: has no program for the xdp");
    const auto with_map = [](int entries) {
        return fmt::format(".map seen hash key 4 value 4 entries {}\n{}", entries, xdp_passing);
    };
    expect_error([&] { pipeline_of(with_map(1), with_map(2)); }, "the map seen: max_entries is 1 in first.s, but 2");
}

void refusals_name_the_stage() {
    const std::string unsafe = explanation(pipeline_of(xdp_passing, ".hook xdp\nmov r0, 2\nldxw r0, [r0]\nexit"));
    expect_contains(unsafe, "second.s:3: first is rejected");
    expect_contains(unsafe, "    ldxw r0, [r0]\n");
    const std::string leaving =
        ".hook xdp\n.map next prog_array key 4 value 4 entries 1\n"
        "lddw r2, map 0\nmov r3, 0\ncall 12\nmov r0, 2\nexit";
    expect_contains(explanation(pipeline_of(leaving, xdp_passing)), "first.s:5: first is unsupported");
    // Neither may reach into the other.
    expect_contains(explanation(pipeline_of(".hook xdp\nmov r0, 2", xdp_passing)), "first.s:2: first is rejected");
    const std::string with_map = std::string(".map own array key 4 value 4 entries 1\n") + xdp_passing;
    expect_contains(explanation(pipeline_of(with_map, ".hook xdp\nlddw r1, map 0\nmov r0, 2\nexit")), "no map 0");
}

void carries_secrecy() {
    const std::string note = ".hook xdp\n.map note array key 4 value 8 entries 1\n";
    const std::string find_note = "stw [r10-4], 0; lddw r1, map 0; mov r2, r10; add r2, -4; call 1; jeq r0, 0, out\n";
    const std::string writer = note + "mov r6, r1\n" + find_note +
                               "mov r1, r6; mov r2, 60; mov r3, r0; mov r4, 1; mov r5, 0x5ec2e7; call 189\n"
                               "out: mov r0, 2; exit";
    const std::string reader = note + ".map copy array key 4 value 8 entries 1 global\n" + find_note +
                               "ldxb r2, [r0]; lddw r1, map_value 1\nstxb [r1], r2\nout: mov r0, 2; exit";
    Policy policy{.hooks = at_xdp, .actions = observes, .held = {"note"}};
    const auto outcome = [&](const std::string& first) {
        const Program program = pipeline_of(first, reader).object.programs.at(0).program;
        const auto result = admit({&program, 1}, policy);
        const auto* denial = std::get_if<Denial>(&result);
        return denial ? fmt::format("line {}: {}", denial->refusal.origin.line, denial->refusal.cause) : "admitted";
    };
    expect_equal(outcome(xdp_passing), "admitted");
    expect_equal(outcome(writer), "line 6: what the policy calls secret can shape the map second.copy");
    policy.held.insert("second.copy");
    expect_equal(outcome(writer), "admitted");
}

constexpr const char* counting_source = R"(#include "weir.h"
    const volatile __u64 step = 1;
    __u64 total;
    static long add(__u32 round, void* unused) { total += step; return 0; }
    SEC("socket") int count(struct __sk_buff* skb) { bpf_loop(2, add, 0, 0); return -1; }
    SEC("socket") int count_once(struct __sk_buff* skb) { total += step; return -1; }
)";

void runs_from_the_command_line() {
    const Workbench bench;
    bench.write("tally.o", compile_bpf(counting_source));
    bench.write("dns.txt", "(000) ldh [36]\n(001) jeq #53 jt 2 jf 3\n(002) ret #262144\n(003) ret #0\n");
    bench.write("long.txt", "(000) ldb [45]\n(001) ret #262144\n");
    const auto report = nlohmann::json::parse(bench.output_of(
        "weir run tally.o --program count_once --then dns.txt --then tally.o:count --set step=10 -r in.pcap --json"));
    expect_equal(report["verdicts"].dump(), R"({"accept":3,"drop":3})");
    expect_equal(report["maps"]["tally.bss"][0]["value"]["total"].dump(), "60");
    expect_equal(report["maps"]["tally_2.bss"][0]["value"]["total"].dump(), "60");

    const auto longer =
        nlohmann::json::parse(bench.output_of("weir run long.txt --then tally.o:count_once -r in.pcap --json"));
    expect_equal(longer["maps"]["tally.bss"][0]["value"]["total"].dump(), "3", "the packets that have a 46th byte");
    expect_contains(bench.output_of("weir verify dns.txt --then tally.o:count"), "dns.txt | tally.o: dns is accepted");
    expect_contains(bench.run("weir verify dns.txt --then tally.o").err, "choose one, as in tally.o:count");
    expect_contains(bench.run("weir verify dns.txt --then tally.o:count --set stpe=1").err, "no global variable stpe");
}

const Suite pairings_suite("pipeline/types", [] { return rows(pairings, check_pairing); });
const Suite relays_suite("pipeline/verdicts", [] { return rows(relays, check_relay); });
const Suite pipeline_suite("pipeline", [] {
    return Cases{
        {"refuses what does not fit", refuses_what_does_not_fit},
        {"refusals name the stage", refusals_name_the_stage},
        {"carries secrecy", carries_secrecy},
        {"runs from the command line", runs_from_the_command_line},
    };
});

}  // namespace
}  // namespace weir::test
