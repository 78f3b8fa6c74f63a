#include <random>

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"

namespace weir::test {
namespace {

/// Its packets have these microseconds, and go to `port`.
std::string capture_at(const std::vector<uint32_t>& times, uint16_t port, uint32_t link_type = 1) {
    std::string file = pcap_of({}, {.link_type = link_type});
    const std::string frame = link_type == 1 ? ethernet_datagram(port) : raw_datagram(port);
    const auto size = static_cast<uint32_t>(frame.size());
    for (const uint32_t time : times) file += Blocks{}.words(1U, time, size, size) + frame;
    return file;
}

/// Turns printed lines into "number:port".
constexpr const char* as_ports = R"( -# -tq | sed -E 's/^ *([0-9]+) .*\.([0-9]+): UDP.*/\1:\2/' | xargs)";

void equals_the_file_that_was_dealt_out() {
    const Scratch scratch;
    const Frames frames = generated_frames(4000);
    const std::string whole = pcap_of(frames);
    std::vector<std::string> parts(4, pcap_of({}));
    std::mt19937 random(6);
    for (size_t at = file_header_size, part = 0; const std::string& frame : frames) {
        if (random() % 3 == 0) part = random() % parts.size();
        parts[part] += whole.substr(at, record_header_size + frame.size());
        at += record_header_size + frame.size();
    }
    scratch.write("whole", whole);
    for (size_t i = 0; i < parts.size(); ++i) scratch.write(std::to_string(i), parts[i]);
    scratch.run("gzip 1; weir dump -r 2 -w 2.pcapng");
    for (const std::string flags : {"-w out.pcap --micro; cat out.pcap", "-# -tt udp", "-c 2500 --count tcp",
                                    "-c 1500 -# tcp", "--explain 3210 tcp"}) {
        const std::string expected = scratch.run("weir dump -r whole " + flags).out;
        expect(!expected.empty(), "output for " + flags);
        expect(scratch.run("cat 3 | weir dump -r 0 -r 1.gz -r 2.pcapng -r - " + flags).out == expected,
               "the same output for " + flags);
    }
}

void ties_and_disorder() {
    const Scratch scratch;
    scratch.write("a", capture_at({5, 5, 9, 1}, 1));
    scratch.write("b", capture_at({2, 5, 10}, 2));
    scratch.write("empty", capture_at({}, 3));
    expect_equal(scratch.run(std::string("weir dump -r a -r empty -r b") + as_ports).out,
                 "1:2 2:1 3:1 4:2 5:1 6:1 7:2\n");
}

void precisions_and_links_mix() {
    const Scratch scratch;
    scratch.write("micro", capture_at({1, 2}, 1));
    scratch.write("nano", capture_at({1500}, 2).replace(0, 4, Blocks{}.words(0xa1b23c4dU)));
    scratch.write("raw", capture_at({3}, 3, 101));
    expect_equal(scratch.run("weir dump -r micro -r nano -w - | tcpdump -r - -ntt --nano | cut -c -11 | xargs").out,
                 "1.000001000 1.000001500 1.000002000\n");
    expect_equal(scratch.run(std::string("weir dump -r raw -r micro -r nano -w - | weir dump -r -") + as_ports).out,
                 "1:1 2:2 3:1 4:3\n");
    expect_contains(scratch.run("weir dump -r raw -r micro -w out.pcap").err, "packet 3 is RAW");
}

void more_files_than_descriptors() {
    const Scratch scratch;
    std::string expected;
    for (uint16_t i = 1; i <= 200; ++i) {
        scratch.write(fmt::format("part{}", i), capture_at({10U * i, 10U * i + 5}, i));
        expected += fmt::format("{}:{} {}:{}{}", 2 * i - 1, i, 2 * i, i, i < 200 ? ' ' : '\n');
    }
    expect_equal(scratch.run(std::string("ulimit -n 40; ls -r part* | weir dump -V -") + as_ports).out, expected);
}

void list_as_people_save_it() {
    const Scratch scratch;
    for (uint16_t i = 1; const char* name : {"one", "two words", "#3", " four"}) {
        scratch.write(name, capture_at({i}, i));
        ++i;
    }
    scratch.write("list", "\xef\xbb\xbfone\r\n\r\n# a comment\r\n  two words \t\r\n#3\n four");
    expect_equal(scratch.run(std::string("weir dump -V list") + as_ports).out, "1:1 2:2 3:3 4:4\n");
    scratch.write("list", "one\rtwo words\r#3\r\n four\r");
    expect_equal(scratch.run(std::string("weir dump -V list") + as_ports).out, "1:1 2:2 3:3 4:4\n");
}

void damage_ends_only_its_file() {
    const Scratch scratch;
    scratch.write("a", capture_at({1}, 1) + "cut");
    scratch.write("b", capture_at({2}, 2) + "cut");
    scratch.write("c", capture_at({3, 4}, 3));
    const Finished finished = scratch.run("weir dump -r a -r b -r c --count");
    expect_equal(finished.out, "4 packets\n");
    expect_contains(finished.err, "a: offset 82: truncated");
    expect_contains(finished.err, "b: offset 82: truncated");
    expect_equal(finished.status, 1, "the status");
}

const Suite merging("dump merging", [] {
    return Cases{
        {"it equals the file that was dealt out", equals_the_file_that_was_dealt_out},
        {"ties go to the first file, and each keeps its order", ties_and_disorder},
        {"precisions and links mix", precisions_and_links_mix},
        {"more files than descriptors", more_files_than_descriptors},
        {"a list as people save it", list_as_people_save_it},
        {"damage ends only its file", damage_ends_only_its_file},
    };
});

}  // namespace
}  // namespace weir::test
