#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcap_file.hpp"

namespace weir::test {
namespace {

struct Folder : Scratch {
    Folder() { write("in.pcap", pcap_of(generated_frames(500))); }
};

struct Line {
    const char* name;
    const char* flags;
};
constexpr Line lines[] = {
    {"bundled flags", "-nnqtttr in.pcap -c5 arp"},
    {"flags after the expression", "udp and port 53 -r in.pcap -s0 --count"},
    {"flags inside the expression", "-r in.pcap tcp --count and port 80"},
    {"words after --", "-r in.pcap --count -- len - 4 '>' 100"},
    {"long forms", "-r in.pcap -n --number --no-optimize --snapshot-length=0x60 --packet-buffered --nano -qc 3"},
    {"flags that only a live capture uses", "-r in.pcap --count -p -B 4096 -Q in --immediate-mode -lU -Z root"},
    {"--print with -w", "-r in.pcap -n -w /dev/null --print arp"},
    {"-d", "-d tcp port 80"},
    {"-dd", "-dd -s 96 ip6 and udp"},
    {"-ddd", "-ddd vlan and icmp"},
    {"-d unoptimised", "-d -O host 192.0.2.1"},
    {"-d for a link type", "-d -y LINUX_SLL2 inbound"},
    {"-d for a socket's metadata", "-d inbound"},
    {"-d for a file", "-d -r in.pcap arp"},
    {"-d for no expression", "-d"},
};

void check_line(const Line& line) {
    const Folder folder;
    const Finished theirs = folder.run(fmt::format("tcpdump {}", line.flags));
    const Finished ours = folder.run(fmt::format("POSIXLY_CORRECT=1 weir dump --literal {}", line.flags));
    expect(theirs.status == 0 && !theirs.out.empty(), "tcpdump to print something");
    expect_equal(ours.err, theirs.err, "stderr");
    expect_equal(ours.out, theirs.out, "stdout");
    expect_equal(ours.status, 0, "the status");
}

struct BadLine {
    const char* name;
    const char* flags;
    const char* message;
};
constexpr BadLine bad_lines[] = {
    {"a count of zero", "-c 0", "-c: '0' is not valid; give a number from 1 up"},
    {"a count with a unit", "-c 10k", "-c: '10k' is not valid"},
    {"a snap length too large", "--snapshot-length 262145", "--snapshot-length: '262145' is not valid"},
    {"a buffer too large", "-B 9999999", "give a number from 1 to 2097151"},
    {"a direction", "-Q up", "give in, out or inout"},
    {"a link type", "-y WIRE", "give a link type"},
    {"a precision", "--time-stamp-precision milli", "give micro or nano"},
    {"an engine", "--engine steam", "give jit, interpreter"},
    {"six -t", "-tttttt", "use -t to -ttttt"},
    {"an explanation and a count", "--explain 1 --count", "--explain: only prints its explanation"},
    {"a missing argument", "-w", "-w: must be followed by FILE"},
    {"a missing long argument", "--engine", "--engine: must be followed by NAME"},
    {"an argument too many", "--count=3", "--count: takes no argument"},
    {"an unknown letter", "-nk", "-k: unknown flag"},
    {"an unknown name", "--colour=red", "--colour: unknown flag"},
    {"a letter of tcpdump's", "-nT rtp", "-T: weir does not have this flag of tcpdump's"},
    {"a name of tcpdump's", "--monitor-mode", "--monitor-mode: weir does not have this flag"},
    {"text and packets on one stream", "-w - --print", "would mix text"},
    {"a missing filter file", "-F nothing", "nothing: No such file"},
    {"a filter file that is not text", "-F in.pcap", "save it as UTF-8"},
    {"a no-break space", R"($'udp and\nport\xc2\xa053')", "filter: line 2: byte 0xc2 is not plain ASCII"},
    {"ten thousand hosts", "--literal host $(seq -s ' or ' -f '10.0.0.%g' 10000)", "9999 uses of 'and' and 'or'"},
    {"ten thousand terms without spaces", "--literal $(printf 'tcp||%.0s' {1..10000})udp", "the limit is 1000"},
    {"an endless sum", "--literal $(printf '1+%.0s' {1..40000})1 = len", "characters, and the limit is 65536"},
    {"deep nesting", "$(printf '!%.0s' {1..60000})tcp", "filter: "},
};

void check_bad_line(const BadLine& line) {
    const Finished finished = Folder().run(fmt::format("weir dump -r in.pcap {}", line.flags));
    expect_contains(finished.err, line.message);
    expect_equal(finished.status, 1, "the status");
    expect_equal(finished.out, "", "stdout");
}

struct Saved {
    const char* name;
    const char* text;
};
constexpr Saved filter_files[] = {
    {"no last newline", "udp and port 53"},
    {"comments", "# DNS, or so\n\nudp # not tcp\n  and\tport 53\n# the end"},
    {"CRLF", "# DNS\r\nudp\r\nand port 53\r\n"},
    {"CR alone", "# DNS\rudp\rand port 53\r"},
    {"a byte-order mark", "\xef\xbb\xbfudp and port 53\n"},
    {"a byte-order mark before a comment", "\xef\xbb\xbf# caf\xc3\xa9\nudp and port 53\n"},
};

void check_filter_file(const Saved& saved) {
    const Scratch scratch;
    scratch.write("filter", saved.text);
    expect_equal(scratch.run("weir dump -d -F filter").out, scratch.run("tcpdump -d udp and port 53").out);
}

void long_list_is_not_optimised() {
    const Folder folder;
    const std::string hosts =
        "$(for i in {1..400}; do echo -n host 192.0.$((2 + i / 250)).$((i % 250)) or ''; done) arp";
    const Finished ours = folder.run("weir dump --literal -r in.pcap -w - " + hosts);
    expect(!frames_of(ours.out).empty(), "some packets");
    expect(ours.out == folder.run("tcpdump -O -r in.pcap -w - " + hosts).out, "what tcpdump -O writes");
}

void user_changes_before_output_opens() {
    require_root("to change user");
    const Folder folder;
    expect_contains(folder.run("weir dump -r in.pcap -Z nobody -w out.pcap").err, "out.pcap: Permission denied");
    expect_equal(folder.run("chmod 777 .; weir dump -r in.pcap -Z nobody -w out.pcap; stat -c %U out.pcap").out,
                 "nobody\n");
    expect_contains(folder.run("weir dump -r in.pcap -Z no-such-user").err, "there is no such user");
}

void help_lists_flags() {
    const Finished finished = Scratch().run("weir dump --help");
    expect_equal(finished.status, 0, "the status");
    for (const char letter : std::string_view("rVwCGWziDcsFnqetxXAvSlUpBQyZdO#"))
        expect_contains(finished.out, fmt::format("\n  -{}", letter));
    for (const char* name : {"--count", "--immediate-mode", "--literal", "--engine NAME", "--nano"})
        expect_contains(finished.out, name);
}

const Suite accepted("dump options: as tcpdump", [] { return rows(lines, check_line); });
const Suite refused_lines("dump options: refused", [] { return rows(bad_lines, check_bad_line); });
const Suite files("dump options: -F", [] { return rows(filter_files, check_filter_file); });
const Suite other_options("dump options", [] {
    return Cases{{"a long list is left unoptimised", long_list_is_not_optimised},
                 {"-Z takes effect before -w", user_changes_before_output_opens},
                 {"--help", help_lists_flags}};
});

}  // namespace
}  // namespace weir::test
