#include "tests/user/cli/run/workbench.hpp"

namespace weir::test {
namespace {

struct Failure {
    const char* name;
    const char* arguments;
    const char* message;
    const char* json = "";  ///< What x.json holds.
    int status = 2;
};

constexpr const char* preload = "gate.o -r in.pcap --maps x.json";

constexpr Failure failures[] = {
    {"no capture", "gate.o", "-r is required"},
    {"a missing capture", "gate.o -r absent", "absent: No such file"},
    {"compressed text", "gate.o -r <(seq 100 | gzip)", "unknown file format"},
    {"a missing program file", "absent -r in.pcap", "absent: No such file"},
    {"standard input twice", "- -r -", "more than one file"},
    {"an unknown engine", "gate.o -r in.pcap --engine fast", "choose jit, interpreter or kernel"},
    {"an unknown hook", "gate.o -r in.pcap --hook nf", "choose xdp, tc, socket or cgroup"},
    {"another hook than the program's", "gate.o -r in.pcap --hook tc", "gate is a program for the xdp hook"},
    {"several programs", "talk.o -r in.pcap", "events (tc), prints (tc)"},
    {"an unknown program", "talk.o -r in.pcap --program sings", "sings"},
    {"an unsafe program", "talk.o -r in.pcap --program reads_too_far", "rejected", "", 1},
    {"an unknown verdict", "gate.o -r in.pcap --verdict shot", "choose from XDP_ABORTED, XDP_DROP"},
    {"an unknown variable", "gate.o -r in.pcap --set ttl=1", "ttl"},
    {"a negative seed", "gate.o -r in.pcap --seed -1", "not a whole number"},
    {"packet 0", "gate.o -r in.pcap --trace 0", "from 1 up"},
    {"a trace in the kernel", "gate.o -r in.pcap --trace 1 --engine kernel", "the kernel cannot do that"},
    {"a helper that needs no answer", "gate.o -r in.pcap --helper redirect=0", "those are fib_lookup"},
    {"a helper without an answer", "gate.o -r in.pcap --helper fib_lookup", "write NAME=RESULT"},
    {"a helper's answer that is not hex", "gate.o -r in.pcap --helper fib_lookup=0:zz", "\"zz\" is not a number"},
    {"an event's unknown map", "talk.o --program events -r in.pcap --event bell=note", "no ring buffer"},
    {"an event's unknown type", "talk.o --program events -r in.pcap --event ring=tune", "no such type"},
    {"coverage without lines",
     "<(printf '\\267\\0\\0\\0\\0\\0\\0\\0\\225\\0\\0\\0\\0\\0\\0\\0') -r in.pcap --coverage c", "-g"},
    {"a link that does not carry IP", "gate.o -r radio.pcap", "its link type is IEEE802_11"},
    {"a listing on another link", "<(weir dump -d udp) -r raw.pcap", "give the expression to weir dump"},

    {"text that is not JSON", preload, "x.json: parse error at line 2, column 9", "{\n\"maps\": oops}"},
    {"UTF-16", preload, "save it as UTF-8", "\xff\xfe{"},
    {"deep nesting", "gate.o -r in.pcap --maps <(yes [ | head -100000)", "is nested more than"},
    {"a list for a report", preload, "is not a JSON object", "[]"},
    {"maps at the top", preload, "maps go in {\"maps\"", R"({"blocked": []})"},
    {"a part of the wrong kind", preload, "\"maps\" should be a JSON object", R"({"maps": []})"},
    {"an unknown map", preload, "no map banned that holds entries; it has ", R"({"maps": {"banned": []}})"},
    {"a constant map", preload, "give its variables with --set", R"({"maps": {".rodata": []}})"},
    {"an entry without a value", preload, "map blocked, entry 1", R"({"maps": {"blocked": [{"key": 1}]}})"},
    {"a value out of range", preload, "map blocked, entry 1", R"({"maps": {"blocked": [{"key": 1, "value": 256}]}})"},
    {"too many entries", preload, "entry 3: it does not fit: the map's max_entries is 2",
     R"({"maps": {"blocked": [{"key": 1, "value": 1}, {"key": 2, "value": 1}, {"key": 3, "value": 1}]}})"},
    {"an unknown member", "chain.o -r in.pcap --maps x.json", "ghost",
     R"({"maps": {"stages": [{"key": 0, "value": "ghost"}]}})"},
    {"a name that holds a control character", preload, "no map \\x1b[2J", R"({"maps": {"\u001b[2J": []}})"},
    {"an expectation of nothing", "gate.o -r in.pcap --expect x.json", "expects nothing", "{}"},
};

void fails_before_writing(const Failure& row) {
    const Workbench bench;
    bench.write("x.json", row.json);
    bench.write("radio.pcap", pcap_of({}, {.link_type = 105}));
    bench.write("raw.pcap", pcap_of({}, {.link_type = 101}));
    bench.write("kept", "precious");
    const Finished run = bench.run(fmt::format("weir run {} -w kept", row.arguments));
    expect_contains(run.err, row.message);
    expect_equal(run.status, row.status, "the status");
    expect_equal(run.out, "", "the output");
    expect_equal(bench.read("kept"), "precious", "the file that -w names");
}

const Suite early("cli/run/failures", [] { return rows(failures, fails_before_writing); });

struct LateFailure {
    const char* name;
    const char* script;
    const char* message;
    const char* report = "";
};

constexpr LateFailure late_failures[] = {
    {"-w names the capture", "weir run gate.o -r in.pcap -w in.pcap", "is the file that is being read"},
    {"-w names the program", "weir run gate.o -r in.pcap -w gate.o", "is the file that is being read"},
    {"a full disk", "weir run gate.o -r in.pcap -w /dev/full", "No space left"},
    {"a cut capture", "head -c -1 in.pcap | weir run gate.o -r -", "truncated", "5 packets, then interrupted"},
    {"a helper that needs a stack", "weir run talk.o --program routes -r in.pcap", "packet 1: bpf_fib_lookup"},
    {"a trace past the end", "weir run gate.o -r in.pcap --trace 7", "the capture has only 6 packets", "XDP_PASS"},
};

const Suite late("cli/run/late failures", [] {
    return rows(late_failures, [](const LateFailure& row) {
        const Finished run = Workbench().run(row.script);
        expect_contains(run.err, row.message);
        expect_contains(run.out, row.report);
        expect_equal(run.status, 2, "the status");
    });
});

}  // namespace
}  // namespace weir::test
