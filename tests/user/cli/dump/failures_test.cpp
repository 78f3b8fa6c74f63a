// Every way in which a file run can go wrong ends with the input intact, a valid output and a message.
#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"

namespace weir::test {
namespace {

/// Enough for several threads, and far more than a pipe holds.
const Frames& many_frames() {
    static const Frames all = generated_frames(20'000);
    return all;
}

Frames first(size_t count) { return {many_frames().begin(), many_frames().begin() + static_cast<ptrdiff_t>(count)}; }

void expect_failure(const Finished& finished, std::string_view message) {
    expect_contains(finished.err, message);
    expect_equal(finished.status, 1, "the status");
}

/// Expects out.pcap to be valid, and to hold the first of the frames but not all.
void expect_valid_part(const Scratch& scratch) {
    const Frames written = frames_of(scratch.read("out.pcap"));
    expect(!written.empty() && written.size() < many_frames().size(), "some of the packets");
    expect(written == first(written.size()), "the first packets, unchanged");
}

struct Damage {
    const char* name;
    size_t whole_packets;
    std::string tail;
    const char* cause;
    Layout layout{};
};

std::vector<Damage> damages() {
    const std::string record = pcap_of({std::string(100, 'x')}).substr(file_header_size);
    const std::string nonsense(1 << 20, '\xff');
    return {
        {"cut in the first header", 0, record.substr(0, 1), "truncated: the last record's header has 1 of its 16"},
        {"cut in a late header", 19'000, record.substr(0, 15), "truncated: the last record's header has 15 of its 16"},
        {"cut after a header", 7, record.substr(0, 16), "truncated: the last record has 16 of its 116"},
        {"cut in a packet", 19'000, record.substr(0, 115), "truncated: the last record has 115 of its 116"},
        {"an impossible length", 19'000, nonsense, "damaged: the record claims 4294967295 bytes"},
        {"cut, in a version that libpcap reads", 700, record.substr(0, 50), "truncated", {.minor_version = 3}},
    };
}

void check_damage(const Damage& damage) {
    const Scratch scratch;
    const Frames whole = first(damage.whole_packets);
    const std::string good = pcap_of(whole, damage.layout);
    scratch.write("in.pcap", good + damage.tail);
    for (const std::string reader : {"weir dump -r in.pcap", "cat in.pcap | weir dump -r -"}) {
        const Finished finished = scratch.run(reader + " --count -w out.pcap");
        expect_failure(finished, fmt::format("offset {}: {}", good.size(), damage.cause));
        expect_equal(finished.out, fmt::format("{} packets\n", whole.size()));
        expect(frames_of(scratch.read("out.pcap")) == whole, "every whole packet");
        if (whole.empty()) continue;
        expect_equal(scratch.run(fmt::format("{} --count -c {}", reader, whole.size())).status, 0,
                     "the status when -c stops short of the damage");
    }
}

struct Mistake {
    const char* name;
    const char* script;
    const char* message;
};
constexpr const char* same_file = "is the file that is being read";
constexpr Mistake mistakes[] = {
    {"-w names the input", "weir dump -r in.pcap -w in.pcap", same_file},
    {"-w names a hard link to it", "ln in.pcap link; weir dump -r in.pcap -w link", same_file},
    {"-w names a symbolic link to it", "ln -s in.pcap link; weir dump -r link -w ./in.pcap", same_file},
    {"-w names standard input", "weir dump -r - -w in.pcap <in.pcap", same_file},
    {"standard output is the input", "weir dump -r in.pcap -w - 1<>in.pcap", same_file},
    {"text is appended to the input", "weir dump -r in.pcap >>in.pcap", same_file},
    {"a bad expression", "weir dump -r in.pcap -w kept tcp and", "syntax error"},
    {"a test that no file can answer", "weir dump -r in.pcap -w kept inbound", "not supported"},
    {"a missing input", "weir dump -r nothing -w kept", "nothing: No such file"},
    {"a folder as input", "weir dump -r . -w kept", ".: Is a directory"},
    {"an empty input", "weir dump -r - -w kept", "standard input: is empty"},
    {"a cut file header", "head -c 10 in.pcap | weir dump -r - -w kept", "offset 0: truncated"},
    {"text as input", "seq 100 | weir dump -r - -w kept", "unknown file format"},
    {"text that starts as pcapng does", R"(printf '\n\r\r\n%40s' | weir dump -r - -w kept)", "no byte-order mark"},
    {"compressed text", "seq 100 | gzip | weir dump -r - -w kept", "decompressed: unknown file format"},
    {"-w names a later input", "cp in.pcap first; weir dump -r first -r in.pcap -w in.pcap", same_file},
    {"a missing later input", "weir dump -r in.pcap -r nothing -w kept", "nothing: No such file"},
    {"standard input twice", "weir dump -r - -r - -w kept <in.pcap", "is named twice"},
    {"an empty list of inputs", "weir dump -V /dev/null -w kept", "names no file"},
    {"a capture as a list", "weir dump -V in.pcap -w kept", "is not a list of names"},
    {"--explain past the end", "weir dump -r in.pcap --explain 51 tcp", "the input has only 50 packets"},
    {"a series that starts with the input", "weir dump -r in.pcap -C 1 -w in.pcap", same_file},
    {"a series that would replace a pipe", "mkfifo pipe; weir dump -r in.pcap -C 1 -w pipe", "is not a regular file"},
    {"a series in a missing folder", "weir dump -r in.pcap -G 60 -w no/%S", "need a folder"},
    {"a series on standard output", "weir dump -r in.pcap -C 1 -w -", "-C: needs files to write"},
    {"a size of nothing", "weir dump -r in.pcap -C 0 -w kept", "-C: '0' is not valid"},
    {"a size with a fraction", "weir dump -r in.pcap -C 1.5 -w kept", "-C: '1.5' is not valid"},
    {"a bound without a series", "weir dump -r in.pcap -W 2 -w kept", "give -C or -G"},
    {"a shell command for -z", "weir dump -r in.pcap -C 1 -z 'gzip; rm kept' -w kept", "there is no such program"},
    {"a missing folder for the output", "weir dump -r in.pcap -w no/out.pcap", "no/out.pcap: No such file"},
    {"a full disk under -w", "weir dump -r in.pcap -w /dev/full", "/dev/full: No space left"},
    {"a full disk under text", "weir dump -r in.pcap >/dev/full", "standard output: No space left"},
    {"a full disk under a count", "weir dump -r in.pcap --count >/dev/full", "standard output: No space left"},
    {"a closed standard output", "weir dump -r in.pcap >&-", "standard output: Bad file descriptor"},
};

void check_mistake(const Mistake& mistake) {
    const Scratch scratch;
    const std::string input = pcap_of(first(50));
    scratch.write("in.pcap", input);
    scratch.write("kept", "precious");
    expect_failure(scratch.run(mistake.script), mistake.message);
    expect(scratch.read("in.pcap") == input, "the input to be intact");
    expect_equal(scratch.read("kept"), "precious");
}

struct Large : Scratch {
    Large() { write("in.pcap", pcap_of(many_frames())); }

    /// Runs `action` while weir is held up by a full pipe, and then takes the rest of the output.
    Finished run_with_pause(std::string_view action) const {
        return run(fmt::format(R"(
            mkfifo pipe
            weir dump -r in.pcap -w pipe &
            exec <pipe >out.pcap
            head -c 1000
            {}
            cat
            wait $!)",
                               action));
    }
};

void disk_fills_midway() {
    const Large scratch;
    expect_failure(scratch.run("ulimit -f 1000; weir dump -r in.pcap -w out.pcap"), "the output is incomplete");
    expect_valid_part(scratch);
    expect(scratch.read("out.pcap").size() > 1000 * 1024 - 1600, "every packet that there was room for");
}

void pipe_closes() {
    const Large scratch;
    for (const std::string flags : {"", "-w -"})
        expect_failure(scratch.run("set -o pipefail; weir dump -r in.pcap " + flags + " | head -c 100"),
                       "standard output: Broken pipe");
}

void file_shrinks(size_t size) {
    const Large scratch;
    expect_failure(scratch.run_with_pause(fmt::format("truncate -s {} in.pcap", size)), "the file shrank");
    expect_valid_part(scratch);
}

void signal_stops(std::string_view name) {
    const Large scratch;
    expect_equal(scratch.run_with_pause(fmt::format("kill -{0} $!; kill -{0} $!", name)).status, 0, "the status");
    expect_valid_part(scratch);
}

void signal_ends_wait_for_input() {
    const Scratch scratch;
    scratch.write("in.pcap", pcap_of(first(5)));
    const Finished finished = scratch.run(R"(
        mkfifo in
        weir dump -r in -w out.pcap &
        exec 3>in
        cat in.pcap >&3
        until cmp -s in.pcap out.pcap; do sleep 0.01; done
        kill -INT $!
        wait $!)");
    expect_equal(finished.status, 0, "the status");
}

void later_signal_ends_stuck_output() {
    const Large scratch;
    expect_equal(scratch.run_with_pause("while kill -TERM $!; do sleep 0.1; done").status, 128 + 15, "the status");
}

void longer_file_is_replaced() {
    const Large scratch;
    expect_equal(scratch.run("cp in.pcap out.pcap; weir dump -r in.pcap -c 2 -w out.pcap 2>&-").status, 0);
    expect(scratch.read("out.pcap") == pcap_of(first(2)), "two packets and nothing else");
}

const Suite damaged("dump failures: damage", [] { return rows(damages(), check_damage); });
const Suite mistaken("dump failures: mistakes", [] { return rows(mistakes, check_mistake); });
const Suite midway("dump failures: midway", [] {
    return Cases{
        {"the disk fills", disk_fills_midway},
        {"the pipe closes", pipe_closes},
        {"the file shrinks to nothing", [] { file_shrinks(0); }},
        {"the file shrinks to a record's end", [] { file_shrinks(pcap_of(first(15'000)).size()); }},
        {"SIGINT", [] { signal_stops("INT"); }},
        {"SIGTERM", [] { signal_stops("TERM"); }},
        {"SIGINT while the input is quiet", signal_ends_wait_for_input},
        {"a later signal ends a run whose output is stuck", later_signal_ends_stuck_output},
        {"a longer file is replaced, with stderr closed", longer_file_is_replaced},
    };
});

}  // namespace
}  // namespace weir::test
