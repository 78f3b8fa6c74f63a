// `weir verify` and `disasm` on what clang makes.

#include "tests/support/clang.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

constexpr std::string_view headers = "#include <linux/bpf.h>\n#include <bpf/bpf_helpers.h>\n";

Finished run_on(std::string_view source, std::string_view script, const Clang& clang = {}) {
    const Scratch scratch;
    scratch.write("a.o", compile_bpf(std::string(headers) + std::string(source), clang));
    return scratch.run(script);
}

void a_rejection_reads_like_a_compilers() {
    const Finished finished = run_on(R"(SEC("xdp") int ports(struct xdp_md* ctx) {
    __u8 *data = (__u8*)(long)ctx->data, *end = (__u8*)(long)ctx->data_end;
    if (data + 34 > end) return XDP_PASS;
    if (data[23] != 17) return XDP_PASS;
    return *(__u16*)(data + 36) & 3;
})",
                                     "weir verify a.o");
    expect_equal(finished.status, 1);
    for (const char* part :
         {"program.c:7:12: ports is rejected: instruction 8: it reads 2 bytes at offset 36 of the packet",
          "\n    return *(__u16*)(data + 36) & 3;\n           ^\n", "line 5: checked for 34 bytes; this needs 38\n",
          "line 6: on the way, this branch is not taken", "fix: first return if data + 38 > data_end\n"})
        expect_contains(finished.out, part);
}

void each_program_has_its_verdict() {
    const Finished finished = run_on(
        R"(SEC("tc") int pass(struct __sk_buff* skb) { return -1; }
SEC("kprobe/x") int probe(void* ctx) { return 0; })",
        "weir verify a.o --json | grep verdict; weir verify a.o --program pass && weir verify a.o --program other");
    expect_contains(finished.out, "\"accepted\",\n      \"verdict\": \"unsupported\"");
    expect_contains(finished.out, "pass is accepted for the tc hook: 3 eBPF instructions, at most 2 for a packet");
    expect_contains(finished.err, "has no program named other; it has pass, probe");
}

void a_setting_decides_safety() {
    const Finished finished = run_on(R"(const volatile __u32 slot = 0; __u8 table[4];
SEC("xdp") int get(struct xdp_md* ctx) { return table[slot]; })",
                                     "weir verify a.o --set slot=3 && weir verify a.o --set slot=4");
    expect_contains(finished.out, "get is accepted");
    expect_contains(finished.out, "1 byte at offset 4, outside the 4 bytes of .bss");
}

void an_older_kernel_is_told_what_it_lacks() {
    const Finished finished =
        run_on(R"(struct { __uint(type, BPF_MAP_TYPE_RINGBUF); __uint(max_entries, 4096); } ring SEC(".maps");
SEC("xdp") int third(struct xdp_md* ctx) { return (int)bpf_ringbuf_query(&ring, 0) / 3; })",
               "weir verify a.o --kernel 6.6 && weir verify a.o --kernel 5.4.0-generic", {.flags = "-O2 -g -mcpu=v4"});
    expect_equal(finished.status, 1);
    for (const char* part : {"5.8 for maps of type ringbuf", "5.8 for the helper bpf_ringbuf_query",
                             "6.6 for the instruction sdiv32, first at line 4"})
        expect_contains(finished.out, part);
}

void tail_calls_are_in_the_cost() {
    const Finished finished = run_on(
        R"(struct { __uint(type, BPF_MAP_TYPE_PROG_ARRAY); __uint(max_entries, 1);
    __type(key, int); __type(value, int); } next SEC(".maps");
SEC("xdp") int again(struct xdp_md* ctx) { bpf_tail_call(ctx, &next, 0); return XDP_PASS; })",
        "weir verify a.o");
    expect_contains(finished.out, "at most 5 for a packet (170 with tail calls)");
}

void objects_disassemble() {
    const Finished finished =
        run_on(R"(SEC("xdp") int odd(struct xdp_md* ctx) { if (ctx->rx_queue_index & 1) bpf_printk("\\"); return 2; })",
               "weir asm a.o -o bytes && weir disasm a.o | weir asm - | cmp - bytes && weir disasm a.o --graph");
    expect_equal(finished.status, 0);
    for (const char* part : {"digraph \"odd\" {", R"(bpf_printk(\"\\\\\"))", " [style=dashed];"})
        expect_contains(finished.out, part);
}

void xdp_tools_are_accepted() {
    const Finished finished =
        Scratch().run("for f in /usr/lib/*/bpf/x*.o; do weir verify $f; done | grep -c 'accepted for the xdp hook'");
    expect(std::stoi(finished.out) >= 15, "at least 15 programs, and not " + finished.out);
}

void idioms_are_accepted() {
    for (const Clang& clang : {Clang{"clang-14", "-O1"},
                               {"clang-14", "-O2 -mcpu=v3"},
                               {"clang-14", "-Os -mcpu=v2"},
                               {"clang-19", "-O1 -mcpu=v4"},
                               {"clang-19", "-O2 -mcpu=v1"},
                               {"clang-19", "-Os -mcpu=v3"}}) {
        const Scratch scratch;
        scratch.write("a.o", compile_bpf_file("tests/user/cli/idioms.c", clang));
        const Finished finished = scratch.run("weir verify a.o");
        expect(finished.status == 0, fmt::format("all to be accepted from {} {}:\n{}", clang.command, clang.flags,
                                                 finished.out + finished.err));
    }
}

const Suite objects_suite("user/cli/objects", [] {
    return Cases{{"a rejection reads like a compiler's", a_rejection_reads_like_a_compilers},
                 {"each program has its verdict", each_program_has_its_verdict},
                 {"a setting decides safety", a_setting_decides_safety},
                 {"an older kernel is told what it lacks", an_older_kernel_is_told_what_it_lacks},
                 {"tail calls are in the cost", tail_calls_are_in_the_cost},
                 {"objects disassemble", objects_disassemble},
                 {"xdp-tools' programs are accepted", xdp_tools_are_accepted},
                 {"idioms are accepted", idioms_are_accepted}};
});

}  // namespace
}  // namespace weir::test
