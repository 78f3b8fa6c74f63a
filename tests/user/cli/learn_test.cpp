// `weir learn`, run as a user runs it.

#include <fmt/format.h>

#include "tests/support/process.hpp"
#include "tests/user/cli/dump/pcapng_file.hpp"
#include "tools/traffic/incidents.hpp"

namespace weir::test {
namespace {

struct LearnRow {
    const char* name;
    const char* script;  ///< $LIKE is three packets of a DNS flood in mixed.pcap.
    int status;
    const char* out;  ///< A part of it, as is `err`. If it is empty, the output must be.
    const char* err = "";
};

constexpr const char* dns_flood = "udp src port 53 and dst host 192.0.2.1 and ip[2:2] >= 512\n";

constexpr LearnRow learn_table[] = {
    {"from examples", "weir learn -r mixed.pcap --like $LIKE", 0, dns_flood, "of 3000 packets, with 3 of 3 --like\n"},
    {"the counts are dump's",
     "e=$(weir learn -r mixed.pcap --like $LIKE 2>said); n=$(weir dump -r mixed.pcap --count \"$e\"); "
     "grep -c \"^matches ${n% *} of\" said",
     0, "1\n"},
    {"from two captures, one compressed and on standard input",
     "gzip <wanted.pcap | weir learn --wanted - --unwanted unwanted.pcap", 0, dns_flood, "wanted and 0 of "},
    {"JSON", "weir learn -r mixed.pcap --like $LIKE  --json", 0,
     R"("wanted":{"packets":3,"matched":3,"mistakes":[]},"unwanted":{"packets":0,)"},
    {"ranges, repeats and spaces", "weir learn -r mixed.pcap --like ${LIKE//,/ } --like ${LIKE%%,*}-${LIKE%%,*},", 0,
     dns_flood, "3 of 3 --like"},
    {"--unlike overrules the guess", "weir learn -r mixed.pcap --like ${LIKE%,*} --unlike ${LIKE##*,}", 0,
     "udp src port 53", "2 of 2 --like and 0 of 1 --unlike"},
    {"an ignored field", "weir learn --wanted wanted.pcap --unwanted unwanted.pcap --ignore ip-len,host", 0,
     "udp src port 53 and greater ", "attach it with --hook tc"},
    {"alternatives",
     "weir dump -r mixed.pcap -w a 'tcp dst port 22 or tcp dst port 80'; "
     "weir dump -r mixed.pcap -w b 'not (tcp dst port 22 or tcp dst port 80)'; weir learn --wanted a --unwanted b",
     0, "tcp and (dst port 22 or dst port 80)\n"},
    {"both directions",
     "weir dump -r mixed.pcap -w a port 22; weir dump -r mixed.pcap -w b not port 22; "
     "weir learn --wanted a --unwanted b",
     0, "tcp port 22\n"},
    {"links that differ", "weir learn -r links.pcapng --like 1,2,4,5 --unlike 7", 0, "udp dst port 7\n",
     "4 of 9 packets"},
    {"too few packets",
     "weir dump -r wanted.pcap -c 1 -w a; weir dump -r unwanted.pcap -c 1 -w b; "
     "weir learn --wanted a --unwanted b",
     0, "udp", "so few packets"},

    {"equal captures", "weir learn --wanted wanted.pcap --unwanted wanted.pcap", 1, "", "no short expression tells"},
    {"equal packets", "weir learn -r links.pcapng --like 1 --unlike 4 --json", 1,
     R"("expression":null,"closest":"udp )"},
    {"captures that overlap", "weir learn --wanted mixed.pcap --unwanted unwanted.pcap", 1, "", "the closest is: "},
    {"and a tolerance for that", "weir learn --wanted mixed.pcap --unwanted unwanted.pcap --tolerance 95", 0,
     "192.0.2.1", "wanted (not packet "},

    {"no examples", "weir learn", 2, "", "give -r CAPTURE --like"},
    {"an empty list", "weir learn -r mixed.pcap --like ,", 2, "", "names no packet"},
    {"half of each form", "weir learn -r mixed.pcap --like 1 --unwanted wanted.pcap", 2, "", "requires --wanted"},
    {"packet 0", "weir learn -r mixed.pcap --like 0", 2, "", "count from 1"},
    {"a backward range", "weir learn -r mixed.pcap --like 9-3", 2, "", "'9-3' is not"},
    {"a vast range", "weir learn -r mixed.pcap --like 1-4294967295", 2, "", "more than 10000"},
    {"past the end", "weir learn -r mixed.pcap --like 1,3001", 2, "", "--like 3001: the capture ends at packet 3000"},
    {"both like and unlike", "weir learn -r mixed.pcap --like 1-5 --unlike 4", 2, "", "packet 4: it is in both"},
    {"an unknown field", "weir learn -r mixed.pcap --like 1 --ignore colour", 2, "", "choose from dst-host"},
    {"no packets", "head -c 24 mixed.pcap | weir learn -r - --like 1", 2, "", "holds no packets"},
    {"a cut capture", "head -c 1001 mixed.pcap | weir learn -r - --like 1", 2, "", "truncated"},
    {"a link without IP", "weir learn -r usb.pcap --like 1", 2, "", "cannot find IP headers on link type USB_LINUX"},
    {"standard input twice", "weir learn --wanted - --unwanted - <mixed.pcap", 2, "", "more than one file"},
};

/// Ethernet, raw IP and USB in turn. The first six are to port 7.
std::string three_links() {
    constexpr uint16_t usb = 189;
    const Blocks blocks;
    std::string file = blocks.section() + blocks.interface() + blocks.interface(Blocks::raw_ip) + blocks.interface(usb);
    for (const uint16_t port : {7, 7, 8})
        file += blocks.packet(0, Blocks::start, ethernet_datagram(port)) +
                blocks.packet(1, Blocks::start, raw_datagram(port)) +
                blocks.packet(2, Blocks::start, std::string(64, '\0'));
    return file;
}

void check_learn_row(const LearnRow& row) {
    const Scratch folder;
    const auto numbers = traffic::write_incident(traffic::incident_kinds().front(),
                                                 {.packets = 3000, .start_percent = 30, .percent = 20}, folder / "");
    folder.write("links.pcapng", three_links());
    folder.write("usb.pcap", pcap_of({std::string(64, '\0')}, {.link_type = 189}));
    const Finished finished =
        folder.run(fmt::format("LIKE={},{},{}; {}", numbers[3], numbers[170], numbers[350], row.script));
    expect_contains(finished.err, row.err);
    expect_contains(finished.out, row.out);
    if (*row.out == 0) expect_equal(finished.out, "", "the output");
    expect_equal(finished.status, row.status, "the status");
}

const Suite learn_command_suite("learn: the command", [] { return rows(learn_table, check_learn_row); });

}  // namespace
}  // namespace weir::test
