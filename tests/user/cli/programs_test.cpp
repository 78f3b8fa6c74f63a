// `weir verify`, `asm` and `disasm`, run as a user runs them.

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

struct Row {
    const char* name;
    const char* script;
    int status;
    const char* out;  ///< A part of it, as is `err`.
    const char* err = "";
};

constexpr Row table[] = {
    {"tcpdump -d is accepted", "tcpdump -d arp | weir verify -", 0,
     "standard input: accepted for the socket hook: 9 eBPF instructions, at most 7 for a packet"},
    {"tcpdump -ddd is accepted, in JSON", "tcpdump -ddd arp > arp.txt; weir verify arp.txt --json | tr -d ' \\n'", 0,
     R"({"programs":[{"name":"arp","hook":"socket","verdict":"accepted","instructions":9,)"
     R"("max_instructions":7,"verify_us":)"},
    {"a refusal shows the line and the fix", "printf '(000) ld [-50]\\n(001) ret' > f; weir verify f", 1,
     "f:1: rejected: instruction 0: it reads at offset -50, before the start of the packet\n"
     "    (000) ld [-50]\n  fix: count offsets from the packet's first byte\n"},
    {"unsupported is not rejected", "echo 'call 999; exit' | weir verify - --json", 1, R"("verdict": "unsupported")"},
    {"a refusal of bytecode shows the instruction", "echo 'mov r0, r3; exit' | weir asm - -o f; weir verify f", 1,
     "    mov r0, r3\n"},
    {"memory", "echo 'ldxw r0, [r1+4]; exit' > f; weir verify f --memory 8 && weir verify f --memory 7", 1,
     "accepted for the memory hook"},
    {"a file's text stays text", "printf 'exit # \\033[2J' > $'\\033x'; weir verify $'\\033x' | tr '\\033' '!'", 0,
     "exit # \\x1b[2J"},
    {"classic listings round-trip as tcpdump prints them",
     "for e in 'tcp port 80' inbound 'ip protochain 6' 'len % 3 ^ -ip[ip[1] / 2] > 1' geneve; do\n"
     "  tcpdump -d \"$e\" > d; tcpdump -ddd \"$e\" > ddd; weir asm d | weir disasm - | cmp - d && weir disasm ddd | "
     "cmp - d || exit 1\n"
     "done; tcpdump -d ip | weir asm -",
     0, "4\n40 0 0 12\n21 0 1 2048\n6 0 0 262144\n6 0 0 0\n"},
    {"eBPF round-trips",
     "tcpdump -d 'port 53' | weir disasm --ebpf - > a; weir asm a -o b; weir disasm b | cmp - a && cat a", 0,
     "    ldabsh 12\n"},
    {"asm refuses what has no encoding", "echo '(0) jeq #1 jt 0 jf 0' | weir asm -", 1, "", "jumps to itself"},
    {"asm spares its input", "echo exit > f; weir asm f -o f; s=$?; cat f; exit $s", 2, "exit\n",
     "is the file that is being read"},
    {"a syntax error", "printf 'exit\\nmov r0\\n' > f; weir verify f", 2, "", "weir: f:2: expected ','"},
    {"a missing file", "weir verify nothing", 2, "", "weir: nothing: No such file"},
    {"an empty file", "weir verify /dev/null", 2, "", "holds no instructions"},
    {"an endless file", "weir verify /dev/zero", 2, "", "over the limit"},
    {"cut bytecode", "echo exit | weir asm - | head -c 7 | weir disasm -", 2, "", "7 bytes are not a whole number"},
    {"UTF-16", "echo exit | iconv -t UTF-16 | weir verify -", 2, "", "save it as UTF-8"},
    {"a missing argument", "weir verify", 2, "", "FILE is required"},
    {"a mistyped option", "weir verify f --polcy p", 2, "", "--polcy: there is no such option; did you mean --policy?"},
    {"a word too many", "weir asm f g h", 2, "", "weir: g: the command takes no further argument"},
    {"a capture", "printf '\\324\\303\\262\\241\\2\\0\\4\\0' | weir verify -", 2, "", "is a capture"},
    {"C", "echo '#include <weir/weir.h>' > f.c; weir verify f.c", 2, "", "f.c: is C, which has to be compiled"},
    {"a capture as an expression", "weir dump in.pcap", 1, "", "put -r before it"},
    {"help for a command", "weir help asm", 0, "Usage: weir asm"},
    {"dump's version", "weir dump --version | cmp - <(weir --version) && echo same", 0, "same"},
    {"an unknown command", "weir -r x", 2, "", "tcpdump's flags go after: weir dump"},
    {"help", "weir --help && weir asm --help", 0, "Usage: weir asm"},
};

const Suite programs_suite("user/cli/programs", [] {
    return rows(table, [](const Row& row) {
        const Finished finished = Scratch().run(row.script);
        expect_contains(finished.out, row.out);
        expect_contains(finished.err, row.err);
        expect_equal(finished.status, row.status, "the exit status");
    });
});

}  // namespace
}  // namespace weir::test
