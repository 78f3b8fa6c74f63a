// Whatever a file is like and however it arrives, `weir dump --literal` selects and writes what tcpdump does.
#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {
namespace {

/// Long enough to be read by several threads.
const std::string& long_file() {
    static const std::string file = pcap_of(generated_frames(16'000, {.short_percent = 3}));
    return file;
}

/// `command` has {0} for the program and {1} for its flags, and reads in.pcap.
void expect_as_tcpdump(const std::string& file, std::string_view command, std::string_view flags,
                       std::string_view own_flags = "", std::string_view tcpdumps_flags = "") {
    const Scratch scratch;
    scratch.write("in.pcap", file);
    const auto run = [&](std::string_view program, std::string_view extra) {
        return scratch.run(fmt::format(fmt::runtime(command), fmt::format("{} {}", program, extra), flags));
    };
    const Finished theirs = run("tcpdump", tcpdumps_flags);
    const Finished ours = run("weir dump --literal", own_flags);
    expect_equal(theirs.status, 0, "tcpdump's status, after " + theirs.err);
    expect_equal(ours.err, theirs.err, "stderr");
    expect_equal(ours.status, 0, "the status");
    expect(theirs.out.size() != file_header_size && theirs.out != "0 packets\n", "tcpdump to select something");
    expect_equal(ours.out.size(), theirs.out.size(), "the output's size");
    expect(ours.out == theirs.out, "the same output as tcpdump's");
}

constexpr std::string_view by_name = "{0} -r in.pcap {1}";
constexpr std::string_view by_pipe = "cat in.pcap | {0} -r - {1}";

struct Use {
    const char* name;
    std::string_view command;
    const char* flags;
};
constexpr Use uses[] = {
    {"everything", by_name, "-w -"},
    {"a few packets", by_name, "-w - udp port 53"},
    {"most packets", by_name, "-w - not arp"},
    {"a count", by_name, "--count tcp port 443"},
    {"a count of one", by_name, "--count -c 1"},
    {"a limit far into the file", by_name, "-c 9000 -w - tcp"},
    {"a limit on a count", by_name, "-c 9000 --count tcp"},
    {"-s, which files ignore", by_name, "-s 60 -w - icmp"},
    {"a loop", by_name, "-w - ip6 protochain 6"},
    {"printed", by_name, "-nn -q -tt -c 50 arp"},
    {"one core", "taskset -c $(taskset -pc $$ | grep -o '[0-9]*$') {0} -r in.pcap {1}", "-w - udp"},
    {"a pipe", by_pipe, "-w - udp"},
    {"a pipe with a limit", by_pipe, "-c 9000 -w - tcp"},
    {"a pipe in small pieces", "dd if=in.pcap bs=509 status=none | {0} -r - {1}", "-w - udp"},
    {"a file on standard input", "{0} -r - {1} <in.pcap", "-w - udp"},
    {"a file on standard input, part read", "(echo junk; cat in.pcap) >long; (read -r _; {0} -r - {1}) <long",
     "-w - udp"},
};

struct Form {
    const char* name;
    Layout layout;
    const char* own_flags = "";
    const char* tcpdumps_flags = "";
};
constexpr uint32_t nano = 0xa1b23c4d;
constexpr Form forms[] = {
    {"big-endian", {.big_endian = true}},
    {"nanoseconds are kept", {.magic = nano}, "", "--nano"},
    {"big-endian nanoseconds", {.magic = nano, .big_endian = true}, "", "--nano"},
    {"nanoseconds to microseconds", {.magic = nano}, "--micro"},
    {"microseconds to nanoseconds", {}, "--time-stamp-precision=nano", "--nano"},
    {"records longer than the snap length", {.snap_length = 70}},
    {"a snap length of zero", {.snap_length = 0}},
    {"a huge snap length", {.snap_length = 0x7fffffff}},
    {"a frame check sequence in the link type", {.link_type = 0x24000001}},
    {"version 2.2", {.minor_version = 2}},
    {"version 2.3", {.minor_version = 3}},
    {"Kuznetzov's longer records", {.magic = 0xa1b2cd34, .record_padding = 8}},
};

void check_form(const Form& form) {
    const std::string file = pcap_of(generated_frames(1000), form.layout);
    for (const std::string_view command : {by_name, by_pipe})
        expect_as_tcpdump(file, command, "-w - 'tcp and ether[69] != 1 or ether[70] > 9'", form.own_flags,
                          form.tcpdumps_flags);
}

void check_sizes(const std::vector<size_t>& sizes, size_t total, const Layout& layout = {}) {
    Frames frames;
    for (size_t size = 0; size < total; size += record_header_size + frames.back().size())
        frames.emplace_back(sizes[frames.size() % sizes.size()], static_cast<char>(frames.size()));
    const std::string file = pcap_of(frames, layout);
    for (const std::string_view command : {by_name, by_pipe})
        expect_as_tcpdump(file, command, "-w - 'len < 5 or link[0] & 1 = 1'");
}

void stream_without_waiting() {
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(generated_frames(3)));
    // The pipe stays open until the last line has come, so waiting for more input would be a deadlock.
    const Finished finished = scratch.run(R"(
        mkfifo in out
        weir dump -r in -q -# >out &
        exec 4<out 3>in
        cat in.pcap >&3
        for _ in 1 2 3; do read -r -t 20 number _ <&4 && echo $number; done
        exec 3>&-
        wait $!)");
    expect_equal(finished.out, "1\n2\n3\n");
    expect_equal(finished.status, 0);
}

const Suite ways("dump files: ways to read", [] {
    Cases cases = rows(uses, [](const Use& use) { expect_as_tcpdump(long_file(), use.command, use.flags); });
    for (const EngineKind engine : engine_kinds)
        cases.push_back({fmt::format("--engine {}", name_of(engine)), [=] {
                             if (!cpu_supports(engine)) skip_test("this CPU lacks it");
                             expect_as_tcpdump(long_file(), by_name, "-w - 'tcp[13] & 2 != 0 or ip6 and udp'",
                                               fmt::format("--engine {}", name_of(engine)));
                         }});
    cases.push_back({"a pipe's packets come out as they go in", stream_without_waiting});
    return cases;
});

const Suite layouts("dump files: layouts", [] { return rows(forms, check_form); });

const Suite edges("dump files: edges", [] {
    return Cases{
        {"empty packets", [] { check_sizes({0}, 1 << 20); }},
        {"the largest packets", [] { check_sizes({262'144, 262'144, 1, 262'143, 65'535, 0, 9'000}, 9 << 20); }},
        {"records that end at every place near a chunk's end",
         [] { check_sizes({262'144 - record_header_size - 1}, 12 << 20); }},
        {"USB packets above the usual limit",
         [] { check_sizes({300'000}, 1 << 20, {.snap_length = 1 << 20, .link_type = 249}); }},
        {"a big-endian loopback family",
         [] {
             const Frames frames = {std::string("\0\0\0\2ip", 6), std::string("\2\0\0\0no", 6)};
             expect_as_tcpdump(pcap_of(frames, {.big_endian = true, .link_type = 0}), by_name, "-w - ip");
         }},
        {"a big-endian CAN identifier on a cooked link",
         [] {
             const Frames frames = {std::string(15, '\0') + "\x0c" + "abcdefgh"};
             expect_as_tcpdump(pcap_of(frames, {.big_endian = true, .link_type = 113}), by_name, "-w -");
         }},
        {"raw IP, whose number in files is not its DLT",
         [] { expect_as_tcpdump(pcap_of({"\x45 four", "\x60 six"}, {.link_type = 101}), by_name, "-w - ip6"); }},
        {"no packets",
         [] {
             const Scratch scratch;
             scratch.write("in.pcap", pcap_of({}));
             expect_equal(scratch.run("weir dump -r in.pcap --count -w out.pcap").out, "0 packets\n");
             expect(scratch.read("out.pcap") == pcap_of({}), "a header alone");
         }},
    };
});

}  // namespace
}  // namespace weir::test
