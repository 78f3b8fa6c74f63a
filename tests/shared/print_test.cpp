// The printer against tcpdump, on the public captures: every packet whose protocols weir decodes.
#include <pcap/pcap.h>

#include "tests/shared/folder.hpp"
#include "tests/user/capture/print/printing.hpp"

namespace weir::test {
namespace {

struct Capture {
    std::string_view name;
    size_t packets;            ///< That the filter selects, so that comparing nothing cannot pass.
    const char* filter = "";   ///< Leaves out the protocols that only tcpdump decodes.
    bool needs_quiet = false;  ///< Under -q, tcpdump too leaves application protocols alone.
};

constexpr const char* bare_tcp = "tcp[tcpflags] & tcp-push == 0";

constexpr Capture captures[] = {
    {"802.1ad_QinQ.pcap", 2},
    {"LINKTYPE_IPV4.pcap", 1},
    {"LINKTYPE_IPV6.pcap", 1},
    {"LINKTYPE_RAW_ipv4.pcap", 1},
    {"LINKTYPE_RAW_ipv6.pcap", 1},
    {"ahcp.pcapng", 8, "", true},
    {"bgp-role.pcapng", 4, bare_tcp},
    {"bgp-role.pcapng", 9, "", true},
    {"dhcp-option-108.pcapng", 2, "", true},
    {"dhcpv6-ia-na.pcap", 4, "", true},
    {"dns_tcp.pcap", 11},
    {"eapon1.pcap", 61, "arp or (udp and not port 67)"},
    {"geneve.pcap", 39, "", true},
    {"gso-ipv6.pcap", 1},
    {"ipv6-routing-header.pcap", 4},
    {"ipv6-srh-ext-header.pcap", 1},
    {"mpls-over-udp.pcap", 2, "", true},
    {"mptcp-v1.pcap", 20},
    {"of10_7050q.pcapng", 1, bare_tcp},
    {"of10_7050q.pcapng", 4, "", true},
    {"pptp.pcap", 15, bare_tcp},
    {"pptp.pcap", 22, "tcp", true},
    {"print-flags.pcap", 10},
    {"quic_handshake.pcap", 18},
    {"tftp.pcap", 6, "not port 69"},
};

struct Contents {
    Link link;
    std::vector<Captured> packets;
};

Contents read_capture(const std::filesystem::path& path, const char* filter) {
    char error[PCAP_ERRBUF_SIZE] = "";
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> file(pcap_open_offline(path.c_str(), error), pcap_close);
    if (!file) fail_test(error);
    bpf_program program{};
    if (*filter) {
        expect(pcap_compile(file.get(), &program, filter, 1, PCAP_NETMASK_UNKNOWN) == 0, "the filter to compile");
        pcap_setfilter(file.get(), &program);
        pcap_freecode(&program);
    }
    Contents contents{{pcap_datalink(file.get())}};
    pcap_pkthdr* header = nullptr;
    for (const u_char* bytes = nullptr; pcap_next_ex(file.get(), &header, &bytes) == 1;)
        contents.packets.push_back({{bytes, bytes + header->caplen},
                                    header->len,
                                    static_cast<uint32_t>(header->ts.tv_sec),
                                    static_cast<uint32_t>(header->ts.tv_usec)});
    return contents;
}

void check_capture(const Capture& capture) {
    const auto [link, packets] = read_capture(shared_folder() / "captures" / capture.name, capture.filter);
    expect_equal(packets.size(), capture.packets, "the number of packets");
    for (const char* flags : {"", "q", "eS", "v", "vv", "X", "AA"}) {
        const std::string arguments = fmt::format("-tt{}{}", flags, capture.needs_quiet ? "q" : "");
        expect_same_lines(print_all(link, print_options(arguments), packets), tcpdump_all(link, arguments, packets),
                          arguments);
    }
}

void every_packet_gets_one_line() {
    size_t total = 0;
    for (const auto& entry : std::filesystem::directory_iterator(shared_folder() / "captures")) {
        if (!entry.path().extension().string().starts_with(".pcap")) continue;
        const auto [link, packets] = read_capture(entry.path(), "");
        const auto lines = static_cast<size_t>(std::ranges::count(print_all(link, {}, packets), '\n'));
        expect_equal(lines, packets.size(), "the number of lines from " + entry.path().string());
        total += lines;
    }
    expect(total > 500, "hundreds of packets");
}

const Suite suite("print public captures", [] {
    Cases cases = rows(captures, check_capture);
    cases.push_back({"every packet gets one line", every_packet_gets_one_line});
    return cases;
});

}  // namespace
}  // namespace weir::test
