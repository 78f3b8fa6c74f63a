#include "tools/traffic/traffic.hpp"

#include <algorithm>
#include <set>

#include "tests/support/process.hpp"
#include "tests/support/test.hpp"

namespace weir::test {
namespace {

using traffic::Generator;
using traffic::Options;

constexpr int packets = 10'000;

std::string capture_of(const Options& options) {
    const Scratch scratch;
    traffic::write_capture(scratch / "in.pcap", packets, options);
    return scratch.read("in.pcap");
}

/// tcpdump is the independent witness of what the packets hold.
std::string decoded_by_tcpdump() {
    const Scratch scratch;
    traffic::write_capture(scratch / "in.pcap", packets);
    const Finished finished = scratch.run("tcpdump -nn -e -vv -r - <in.pcap");
    expect_equal(finished.status, 0, "tcpdump's exit status");
    return finished.out;
}

void seed_decides_the_bytes() {
    expect(capture_of({.seed = 7}) == capture_of({.seed = 7}), "one seed to give one capture");
    expect(capture_of({.seed = 7}) != capture_of({.seed = 8}), "another seed to give another");
}

void is_varied_and_well_formed() {
    const std::string text = decoded_by_tcpdump();
    for (const char* wanted : {"Flags [S]",
                               "Flags [S.]",
                               "Flags [F.]",
                               "Flags [R.]",
                               "(correct)",
                               "udp sum ok",
                               "icmp6 sum ok",
                               "GET /",
                               "HTTP/1.1 200 OK",
                               "AAAA?",
                               " MX ",
                               "NXDomain",
                               "ICMP echo reply",
                               "neighbor solicitation",
                               "who-has",
                               "is-at",
                               "vlan 100",
                               "options (RA)",
                               "DSTOPT",
                               "flags [+]",
                               "frag (0x"})
        expect(text.find(wanted) != text.npos, fmt::format("tcpdump to say \"{}\"", wanted));
    for (const char* complaint : {"incorrect", "bad cksum", "[bad ", "wrong icmp", "invalid", "truncated", "[|"})
        expect(text.find(complaint) == text.npos, fmt::format("tcpdump never to say \"{}\"", complaint));
}

void averages_about_700_bytes() {
    const size_t average = capture_of({}).size() / packets;
    expect(average > 650 && average < 800, fmt::format("about 700 bytes a packet, not {}", average));
}

void keeps_to_its_hosts() {
    Generator generator({.hosts = 12});
    std::set<std::string> senders;
    for (int i = 0; i < packets; ++i) {
        const Bytes mac = generator.next().bytes.subspan(6, 6);
        senders.emplace(mac.begin(), mac.end());
    }
    expect_equal(senders.size(), 12U, "the number of senders");
}

void snaps_without_changing_the_traffic() {
    Generator whole, snapped({.snap_length = 96});
    for (int i = 0; i < packets; ++i) {
        const Record full = whole.next(), part = snapped.next();
        expect_equal(part.length, full.length, "the length on the wire");
        expect(std::ranges::equal(part.bytes, full.bytes.first(std::min(full.length, 96U))), "the first 96 bytes");
    }
}

void shortens_and_truncates() {
    Generator generator({.short_percent = 20});
    int runts = 0, truncated = 0;
    for (int i = 0; i < packets; ++i) {
        const Record record = generator.next();
        runts += record.length < 60;
        truncated += record.bytes.size() < record.length;
    }
    expect(runts > packets / 25 && runts < packets / 8, "about half of the share to be short on the wire");
    expect(truncated > packets / 12 && truncated < packets / 8, "about half of the share to be truncated");
}

void reports_what_it_cannot_do() {
    expect_error([] { Generator({.flows = 0}).next(); }, "flows: 0 is out of range");
    expect_error([] { Generator({.hosts = 1}).next(); }, "hosts: 1 is out of range");
    expect_error([] { traffic::write_capture("/dev/full", 1); }, "No space left");
    expect_error([] { traffic::write_capture(Scratch() / "missing/out.pcap", 1); }, "No such file");
}

const Suite suite("tools/traffic", [] {
    return Cases{
        {"the seed decides the bytes", seed_decides_the_bytes},
        {"is varied and well formed", is_varied_and_well_formed},
        {"averages about 700 bytes", averages_about_700_bytes},
        {"keeps to its hosts", keeps_to_its_hosts},
        {"snaps without changing the traffic", snaps_without_changing_the_traffic},
        {"shortens and truncates", shortens_and_truncates},
        {"reports what it cannot do", reports_what_it_cannot_do},
    };
});

}  // namespace
}  // namespace weir::test
