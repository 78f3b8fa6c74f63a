// Public captures of many link types: on every engine, `weir dump` selects and writes what tcpdump does.
#include <algorithm>

#include "tests/shared/folder.hpp"
#include "tests/support/process.hpp"
#include "tests/support/test.hpp"
#include "vm/jit/engine.hpp"

namespace weir::test {
namespace {

/// Some do not compile for some links, and then both programs must refuse.
constexpr std::string_view expressions[] = {
    "",
    "ip",
    "ip6 or arp",
    "not tcp",
    "udp port 53 or tcp portrange 1-1023",
    "tcp[tcpflags] & (tcp-syn|tcp-fin) != 0",
    "net 10.0.0.0/8 or net 192.168.0.0/16 or net fe80::/10",
    "vlan and ip",
    "mpls or pppoes",
    "multicast",
    "ip6 protochain 17",
    "greater 100 and link[len - 1] & 1 = 0",
    "ip[2:2] - ((ip[0] & 0xf) << 2) > 40",
    "outbound",
};

void check_capture(const std::filesystem::path& path) {
    const Scratch scratch;
    const std::string content = read_file(path);
    scratch.write("in", content);
    const bool nano = content.starts_with("\x4d\x3c\xb2\xa1") || content.starts_with("\xa1\xb2\x3c\x4d");
    // tcpdump cannot write pcapng, so it turns weir's into pcap.
    const char* const as_pcap = path.extension() == ".pcapng" ? " >out && tcpdump -r - -w - <out" : "";
    for (const std::string_view expression : expressions) {
        const std::string flags = fmt::format("-r in -w - '{}'", expression);
        const Finished theirs = scratch.run(fmt::format("tcpdump {} {}", nano ? "--nano" : "", flags));
        expect(theirs.status == 0 || !expression.empty(), "tcpdump to read it: " + theirs.err);
        for (const EngineKind engine : engine_kinds) {
            if (!cpu_supports(engine)) continue;
            const std::string command = fmt::format("weir dump --literal --engine {} {}", name_of(engine), flags);
            const Finished ours = scratch.run(command + as_pcap);
            expect_equal(ours.status, theirs.status, fmt::format("the status of {} ({})", command, ours.err));
            expect(ours.out == theirs.out, "tcpdump's output from " + command);
        }
    }
}

/// tcpdump reads neither of these.
void check_beyond_tcpdump() {
    const auto numbers = [](const char* name) {
        return Scratch()
            .run(fmt::format("weir dump -r '{}' -# tcp port 80 | awk '{{print $1}}' | xargs",
                             absolute(shared_folder() / "cases" / name).string()))
            .out;
    };
    expect_equal(numbers("twolinks.pcapng"), "1 2 4\n");
    expect_equal(numbers("plain.pcap.gz"), "1 3\n");
}

/// Every link type in one file, against what mergecap makes. Ties may fall either way, so the lines are sorted.
void check_all_merged() {
    const Scratch scratch;
    const Finished finished = scratch.run(fmt::format(R"(
        set -e
        ls '{}'/*.pcap* >list
        weir dump -V list -w ours
        xargs -d '\n' mergecap -w theirs <list
        for file in ours theirs; do weir dump -r $file -ttqxx --nano | sort >$file.txt; done
        cmp ours.txt theirs.txt
        capinfos -TrcM ours theirs | cut -f 2 | uniq)",
                                                      absolute(shared_folder() / "captures").string()));
    expect_equal(finished.status, 0, "the status, after " + finished.out + finished.err);
    expect_equal(std::ranges::count(finished.out, '\n'), 1, "the number of different counts");
}

const Suite captures("captures", [] {
    Cases cases;
    for (const char* folder : {"captures", "cases"})
        for (const std::filesystem::path& path : std::filesystem::directory_iterator(shared_folder() / folder))
            if (path.extension() == ".pcap" || (path.extension() == ".pcapng" && path.stem() != "twolinks"))
                cases.push_back({path.filename(), [=] { check_capture(path); }});
    std::ranges::sort(cases, {}, &Case::name);
    cases.push_back({"two link types, and gzip", check_beyond_tcpdump});
    cases.push_back({"all of them merged", check_all_merged});
    return cases;
});

}  // namespace
}  // namespace weir::test
