#include "tests/user/capture/print/samples.hpp"

#include "tests/user/capture/print/packets.hpp"

namespace weir::test {
namespace {

using Samples = std::vector<Sample>;

constexpr std::string_view ipv4_line = "IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 5";
constexpr std::string_view ipv6_line = "IP6 2001:db8::1.1024 > ff02::fb.9000: UDP, length 5";

std::string datagram() { return udp(9000, "hello"); }
std::string address6() { return hex("fe80 0000 0000 0000 0000 0000 0000 0009"); }
std::string with_options(std::string_view options) { return ipv4(6, tcp({.options = hex(options)})); }
std::string web(const std::string& text) { return ipv4(6, tcp({.destination = 80, .payload = text})); }
std::string icmp(std::string_view header) { return ipv4(1, hex(header) + ipv4(17, datagram())); }
std::string icmp6(std::string_view header, const std::string& rest = "") { return ipv6(58, hex(header) + rest); }
std::string dns(const std::string& message) { return ipv4(17, udp(53, message)); }
std::string question(uint16_t type) { return "\3www\7example\3com" + u8(0) + u16(type) + u16(1); }
std::string query() { return hex("1234 0100 0001 0000 0000 0000") + question(1); }
std::string record(uint16_t type, const std::string& data) {
    return hex("c00c") + u16(type) + u16(1) + u32(90061) + u16(data.size()) + data;
}
std::string arp(uint16_t operation, std::string_view target = "000000000000") {
    return hex("0001 0800 06 04") + u16(operation) + hex("020000000001 0a000001") + hex(target) + hex("0a000002");
}
std::string cooked(uint16_t type, const std::string& rest) {
    return hex("0004 0001 0006 0200000000010000") + u16(type) + rest;
}

Samples links() {
    const std::string packet = ipv4(17, datagram());
    return {
        {"Ethernet with padding", ethernet(0x0800, packet + "padding"), ipv4_line, DLT_EN10MB},
        {"VLAN", ethernet(0x8100, hex("b064 0800") + packet), ipv4_line, DLT_EN10MB},
        {"QinQ", ethernet(0x88a8, hex("00c8 8100 0fff 86dd") + ipv6(17, datagram())), ipv6_line, DLT_EN10MB},
        {"cooked", cooked(0x0800, packet), ipv4_line, DLT_LINUX_SLL},
        {"cooked with a tag", cooked(0x8100, hex("0064 0800") + packet),
         "ethertype IPv4, IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 5", DLT_LINUX_SLL},
        {"cooked ARP without a sender", hex("0001 0001 0000 0000000000000000 0806") + arp(1),
         "ARP, Request who-has 10.0.0.2 tell 10.0.0.1, length 28", DLT_LINUX_SLL},
        {"IPv4 link", packet, ipv4_line, DLT_IPV4},
        {"IPv6 link", ipv6(17, datagram()), ipv6_line, DLT_IPV6},
        {"BSD loopback", hex("1e000000") + ipv6(17, datagram()), ipv6_line, DLT_NULL},
        {"OpenBSD loopback", hex("00000002") + packet, ipv4_line, DLT_LOOP},
        {"ARP request", ethernet(0x0806, arp(1)), "ARP, Request who-has 10.0.0.2 tell 10.0.0.1, length 28", DLT_EN10MB},
        {"ARP refresh", ethernet(0x0806, arp(1, "0200000000ab")),
         "ARP, Request who-has 10.0.0.2 (02:00:00:00:00:ab) tell 10.0.0.1, length 28", DLT_EN10MB},
        {"ARP reply", ethernet(0x0806, arp(2)), "ARP, Reply 10.0.0.1 is-at 02:00:00:00:00:01, length 28", DLT_EN10MB},
        {"reverse ARP request", ethernet(0x8035, arp(3)),
         "ARP, Reverse Request who-is 00:00:00:00:00:00 tell 02:00:00:00:00:01, length 28", DLT_EN10MB},
        {"reverse ARP reply", ethernet(0x8035, arp(4)), "ARP, Reverse Reply 00:00:00:00:00:00 at 10.0.0.2, length 28",
         DLT_EN10MB},
    };
}

Samples networks() {
    return {
        {"router alert", ipv4(17, datagram(), hex("94040000 01 00 0000")), ipv4_line},
        {"record route", ipv4(17, datagram(), hex("070b08 01020304 00000000 00")), ipv4_line},
        {"source route", ipv4(6, tcp({}), hex("01 830704 01020304")),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, length 0"},
        {"IP timestamps", ipv4(17, datagram(), hex("440c0d11 01020304 00000063 44080500 00000000")), ipv4_line},
        {"first fragment", ipv4(17, udp(9000, repeat("x", 99)).substr(0, 16), "", 0x2000),
         "IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 99"},
        {"later fragment", ipv4(17, "12345678", "", 0x40b9), "IP 10.0.0.1 > 192.168.100.2: ip-proto-17"},
        {"IP longer than its frame", ipv4(17, datagram()).substr(0, 30),
         "IP truncated-ip - 3 bytes missing! 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 5"},
        {"UDP longer than its packet", ipv4(17, datagram().substr(0, 10)),
         "IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, bad length 5 > 2"},
        {"unknown protocol", ipv4(253, "data"), "IP 10.0.0.1 > 192.168.100.2:  ip-proto-253 4"},
        {"IPv6 in IPv4", ipv4(41, ipv6(17, datagram())),
         "IP 10.0.0.1 > 192.168.100.2: IP6 2001:db8::1.1024 > ff02::fb.9000: UDP, length 5"},
        {"IPv4 in IPv4", ipv4(4, ipv4(17, datagram())),
         "IP 10.0.0.1 > 192.168.100.2: IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 5"},
        {"no next header", ipv6(59, "data"), "IP6 2001:db8::1 > ff02::fb: no next header"},
        {"class and flow", hex("6b812345") + ipv6(6, tcp({})).substr(4),
         "IP6 2001:db8::1.1024 > ff02::fb.443: Flags [P.], ack 2000, win 512, length 0"},
        {"hop-by-hop and destination options", ipv6(0, hex("3c00 05020000 0100  0600 00 1e03aabbcc") + tcp({})),
         "IP6 2001:db8::1 > ff02::fb: HBH DSTOPT 1024 > 443: Flags [P.], ack 2000, win 512, length 0"},
        {"segment routing", ipv6(43, hex("1102 0401 0000 0012") + address6() + datagram()),
         "IP6 2001:db8::1 > ff02::fb: RT6 (len=2, type=4, segleft=1, last-entry=0, tag=12, [0]fe80::9) 1024 > 9000: "
         "UDP, length 5"},
        {"first IPv6 fragment", ipv6(44, hex("1100 0001 0000abcd") + udp(9000, repeat("x", 99)).substr(0, 16)),
         "IP6 2001:db8::1 > ff02::fb: frag (0|16) 1024 > 9000: UDP, length 99"},
        {"later IPv6 fragment", ipv6(44, hex("1100 05a8 0000abcd") + "12345678"),
         "IP6 2001:db8::1 > ff02::fb: frag (1448|8)"},
    };
}

Samples segments() {
    return {
        {"no TCP flags", ipv4(6, tcp({.flags = 0})),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [none], win 512, length 0"},
        {"all TCP flags", ipv4(6, tcp({.flags = 0xff, .sequence = 0xfffffffe, .payload = "why\x1b\xff"})),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [FSRP.UEW], seq 4294967294:3, ack 2000, win 512, urg 9, length "
         "5"},
        {"opening options", with_options("020405b4 0402 080a 00000001 00000000 01 030307"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [mss 1460,sackOK,TS val 1 ecr "
         "0,nop,wscale 7], length 0"},
        {"timestamps", with_options("0101 080a ffffffff 05f5e100"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [nop,nop,TS val 4294967295 ecr "
         "100000000], length 0"},
        {"selective acknowledgement", with_options("0101 050a 00000bb8 00000fa0"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [nop,nop,sack 1 {1001:2001}], "
         "length 0"},
        {"fast open", with_options("2202 2206 01020304 fe04f989 00000000"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [tfo  cookiereq,tfo  cookie "
         "01020304,exp-tfo cookiereq,eol], length 0"},
        {"rarer options", with_options("1d08 0102 aabbccdd 4d04 beef"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [tcp-ao keyid 1 rnextkeyid 2 "
         "mac 0xaabbccdd,unknown-77 0xbeef], length 0"},
        {"option too long", with_options("01 0208 00"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [nop,[bad opt]]"},
        {"multipath", with_options("1e08 2001 00000063"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [mptcp 8 dss ack 99], length 0"},
        {"HTTP request", web("GET / HTTP/1.1\r\nHost: a\r\n\r\n"),
         "IP 10.0.0.1.1024 > 192.168.100.2.80: Flags [P.], seq 1000:1027, ack 2000, win 512, length 27: HTTP: GET / "
         "HTTP/1.1"},
        {"HTTP response", web("HTTP/1.1 200 OK\r\n\r\nbody"),
         "IP 10.0.0.1.1024 > 192.168.100.2.80: Flags [P.], seq 1000:1023, ack 2000, win 512, length 23: HTTP: HTTP/1.1 "
         "200 OK"},
        {"HTTP body", web("<html> and more\n"),
         "IP 10.0.0.1.1024 > 192.168.100.2.80: Flags [P.], seq 1000:1016, ack 2000, win 512, length 16: HTTP"},
        {"HTTP with an escape", web("GET /\x1b[2J HTTP/1.1\r\n"),
         "IP 10.0.0.1.1024 > 192.168.100.2.80: Flags [P.], seq 1000:1020, ack 2000, win 512, length 20: HTTP"},
        {"HTTP without a line's end", web("get /long"),
         "IP 10.0.0.1.1024 > 192.168.100.2.80: Flags [P.], seq 1000:1009, ack 2000, win 512, length 9: HTTP: get /long "
         "[|http]"},
    };
}

Samples control_messages() {
    const std::string quoted = ipv6(17, datagram());
    const std::string link_address = hex("0101 020000000001");
    return {
        {"ping", ipv4(1, hex("0800 0000 0102 0003") + "data"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP echo request, id 258, seq 3, length 12"},
        {"host unreachable", icmp("0301 0000 00000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP host 192.168.100.2 unreachable, length 41"},
        {"protocol unreachable", icmp("0302 0000 00000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP 192.168.100.2 protocol 17 unreachable, length 41"},
        {"port unreachable", icmp("0303 0000 00000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP 192.168.100.2 udp port 9000 unreachable, length 41"},
        {"fragmentation needed", icmp("0304 0000 00000578"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP 192.168.100.2 unreachable - need to frag (mtu 1400), length 41"},
        {"filtered", icmp("030d 0000 00000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP host 192.168.100.2 unreachable - admin prohibited filter, length 41"},
        {"redirect", icmp("0501 0000 0a0000fe"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP redirect 192.168.100.2 to host 10.0.0.254, length 41"},
        {"time exceeded", icmp("0b00 0000 00000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP time exceeded in-transit, length 41"},
        {"parameter problem", icmp("0c00 0000 08000000"),
         "IP 10.0.0.1 > 192.168.100.2: ICMP parameter problem - octet 8, length 41"},
        {"timestamp request", ipv4(1, hex("0d00 0000 0001 0002") + repeat(u32(0), 3)),
         "IP 10.0.0.1 > 192.168.100.2: ICMP time stamp query id 1 seq 2, length 20"},
        {"unknown ICMP", ipv4(1, hex("6400 0000 00000000")), "IP 10.0.0.1 > 192.168.100.2: ICMP type-#100, length 8"},
        {"ping6", icmp6("8100 0000 0102 0003", "data"),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, echo reply, id 258, seq 3, length 12"},
        {"no route", icmp6("0100 0000 00000000", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, destination unreachable, unreachable route ff02::fb, length 61"},
        {"prohibited", icmp6("0101 0000 00000000", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, destination unreachable,  unreachable prohibited ff02::fb, length 61"},
        {"beyond scope", icmp6("0102 0000 00000000", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, destination unreachable, beyond scope ff02::fb, source address "
         "2001:db8::1, length 61"},
        {"IPv6 port unreachable", icmp6("0104 0000 00000000", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, destination unreachable, unreachable port, ff02::fb udp port 9000, length "
         "61"},
        {"too big", icmp6("0200 0000 00000500", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, packet too big, mtu 1280, length 61"},
        {"hop limit exceeded", icmp6("0300 0000 00000000", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, time exceeded in-transit for ff02::fb, length 61"},
        {"unknown next header", icmp6("0401 0000 00000006", quoted),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, parameter problem, next header - octet 6, length 61"},
        {"listener query", icmp6("8200 0000 2710 0000", address6()),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, multicast listener querymax resp delay: 10000 addr: fe80::9, length 24"},
        {"listener query v2", icmp6("8200 0000 9000 0000", address6() + hex("0a7d 0001") + address6()),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, multicast listener query v2 [gaddr fe80::9, 1 source(s)], length 44"},
        {"listener done", icmp6("8400 0000 0000 0000", address6()),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, multicast listener donemax resp delay: 0 addr: fe80::9, length 24"},
        {"listener report v2",
         icmp6("8f00 0000 0000 0002 04000000", address6() + hex("05000001") + repeat(address6(), 2)),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, multicast listener report v2, 2 group record(s), length 64"},
        {"router solicitation", icmp6("8500 0000 00000000", link_address),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, router solicitation, length 16"},
        {"router advertisement",
         icmp6("8600 0000 40c8 0708 00000001 00000002  0501 0000 000005dc  0304 40c0 ffffffff 00003840 00000000",
               address6() + hex("1903 0000 0000003c") + address6() + hex("1802 3008 0000003c 20010db800010000") +
                   hex("1f02 0000 0000003c 036c616e 00000000  0701 0000 000003e8  0e01 010203040506")),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, router advertisement, length 128"},
        {"neighbour solicitation", icmp6("8700 0000 00000000", address6() + link_address),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, neighbor solicitation, who has fe80::9, length 32"},
        {"neighbour advertisement", icmp6("8800 0000 60000000", address6() + hex("0201 020000000001")),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, neighbor advertisement, tgt is fe80::9, length 32"},
        {"IPv6 redirect", icmp6("8900 0000 00000000", address6() + hex("20010db8 00000000 00000000 00000007")),
         "IP6 2001:db8::1 > ff02::fb: ICMP6, redirect, 2001:db8::7 to fe80::9, length 40"},
    };
}

Samples name_service() {
    const std::string edns = hex("00 0029 04d0 00008000 0017  000a 0008 0102030405060708  0008 0007 0001 1800 0a0102");
    return {
        {"DNS query", dns(query()), "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660+ A? www.example.com. (33)"},
        {"DNS query with EDNS", dns(hex("1234 0130 0001 0000 0000 0001") + question(65) + edns),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660+% [1au] Type65? www.example.com. (67)"},
        {"DNS addresses",
         dns(hex("1234 81a0 0001 0003 0000 0000") + question(1) + record(5, "\1a" + hex("c010")) +
             record(1, hex("01020304")) + record(28, address6())),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660$ 3/0/0 CNAME a.example.com., A 1.2.3.4, AAAA fe80::9 (93)"},
        {"DNS services",
         dns(hex("1234 8600 0001 0003 0000 0000") + question(255) + record(15, hex("000a c010")) +
             record(16, "\2a\n\1b") + record(33, hex("0001 0002 0003 c00c"))),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660*-| 3/0/0 MX example.com. 10, TXT \"a^J\" \"b\", SRV "
         "www.example.com.:3 1 2 (86)"},
        {"no such domain",
         dns(hex("1234 8183 0001 0000 0001 0000") + question(12) + record(6, hex("c00c c010") + repeat(u32(7), 5))),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660 NXDomain 0/1/0 (69)"},
        {"extended response code", dns(hex("1234 8187 0000 0000 0000 0001  00 0029 04d0 01000000 0000")),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660 BadCookie [0q] 0/0/1 (23)"},
        {"DNS notify", dns(hex("1234 2400 0001 0000 0000 0000  00 0006 0003")),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660 notify [b2&3=0x2400] SOA CHAOS? . (17)"},
        {"control characters in a name", dns(hex("1234 0100 0001 0000 0000 0000  04 1b9b7fe9 00 0001 0001")),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660+ A? ^[M-^[^?M-i. (22)"},
        {"name that points at itself", dns(hex("1234 0100 0001 0000 0000 0000  0161 c00c 0001 0001")),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: 4660+ A? a.<BAD PTR> [|domain]"},
        {"short DNS", dns("abc"), "IP 10.0.0.1.1024 > 192.168.100.2.53: domain [length 3 < 12] (invalid)"},
        {"multicast query",
         ipv6(17, udp(5353, hex("0000 0000 0002 0000 0000 0000") + question(12) + hex("c00c 0021 8001"))),
         "IP6 2001:db8::1.1024 > ff02::fb.5353: 0 [2q] PTR (QM)? www.example.com. SRV (QU)? www.example.com. (39)"},
        {"multicast response",
         ipv4(17, udp(5353, hex("0000 8400 0000 0001 0000 0000  016100 0001 8001 00000078 0004 01020304"))),
         "IP 10.0.0.1.1024 > 192.168.100.2.5353: 0*- [0q] 1/0/0 (Cache flush) A 1.2.3.4 (29)"},
        {"DNS over TCP", ipv4(6, tcp({.destination = 53, .payload = u16(query().size()) + query()})),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: Flags [P.], seq 1000:1035, ack 2000, win 512, length 35 4660+ A? "
         "www.example.com. (33)"},
        {"part of DNS over TCP", ipv4(6, tcp({.destination = 53, .payload = u16(999) + query()})),
         "IP 10.0.0.1.1024 > 192.168.100.2.53: Flags [P.], seq 1000:1035, ack 2000, win 512, length 35 [prefix "
         "length(999) != length(33)] (invalid)"},
    };
}

}  // namespace

const Samples& samples_like_tcpdump() {
    static const Samples all = [] {
        Samples joined;
        for (const Samples& group : {links(), networks(), segments(), control_messages(), name_service()})
            joined.insert(joined.end(), group.begin(), group.end());
        return joined;
    }();
    return all;
}

const Samples& samples_unlike_tcpdump() {
    static const Samples all = {
        {"cooked v2 shows the interface's index",
         hex("0800 0000 00000001 0001 00 06 0200000000010000") + ipv4(17, datagram()),
         "if1   In  IP 10.0.0.1.1024 > 192.168.100.2.9000: UDP, length 5", DLT_LINUX_SLL2},
        {"802.3", ethernet(7, hex("424203 00000080")),
         "02:00:00:00:00:01 > 02:00:00:00:00:02, 802.3, length 7: ", DLT_EN10MB},
        {"other ethertype", ethernet(0x88b5, "data"),
         "02:00:00:00:00:01 > 02:00:00:00:00:02, ethertype Unknown (0x88b5), length 18: ", DLT_EN10MB},
        {"other address family", hex("07000000") + "data", "AF Unknown (7), length 8: ", DLT_NULL},
        {"other link", "data", "link-type 9, length 4", DLT_PPP},
        {"other protocol", ipv4(47, hex("0000 0800")), "IP 10.0.0.1 > 192.168.100.2:  ip-proto-47 4"},
        {"other application", ipv4(17, udp(123, repeat(u8(0x23), 48))),
         "IP 10.0.0.1.1024 > 192.168.100.2.123: UDP, length 48"},
        {"user timeout", with_options("1c04 8002"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [uto 0x8002 120], length 0"},
        {"MD5 signature", with_options("0101 1312 000102030405060708090a0b0c0d0e0f"),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], ack 2000, win 512, options [nop,nop,md5 "
         "000102030405060708090a0b0c0d0e0f], length 0"},
        {"IPv4 length left to the card", hex("4500 0000") + ipv4(6, tcp({.payload = "data"})).substr(4),
         "IP 10.0.0.1.1024 > 192.168.100.2.443: Flags [P.], seq 1000:1004, ack 2000, win 512, length 4"},
        {"IPv6 length left to the card", hex("60000000 0000") + ipv6(6, tcp({.payload = "data"})).substr(6),
         "IP6 2001:db8::1.1024 > ff02::fb.443: Flags [P.], seq 1000:1004, ack 2000, win 512, length 4"},
        {"too many tags", ethernet(0x8100, repeat(hex("0001 8100"), 17)), "[too many VLAN tags]", DLT_EN10MB},
    };
    return all;
}

}  // namespace weir::test
