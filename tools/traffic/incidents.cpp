#include "tools/traffic/incidents.hpp"

#include <algorithm>

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include "tools/traffic/incident_scene.hpp"
#include "tools/traffic/payload.hpp"

namespace weir::traffic {
namespace {

/// The busiest server, so the usual traffic has plenty for it.
Host victim() { return server_host(0); }
Host resolver(Scene& s) { return server_host(s.random.between(10, 11)); }
Host faulty_client() { return client_host(77); }
Host scanner() {
    return {{0x02, 0xff, 0, 0, 0, 1}, {100, 64, 7, 9}, {0x20, 0x01, 0x0d, 0xb8, 0xba, 0xd0, 0, 0, 0, 0, 0, 9}};
}
Host victim_or_other(Scene& s) { return s.random.percent(50) ? victim() : s.client(); }
Path over_ip6(const Host& from, const Host& to) { return {from, to, 0, true}; }

void dns_reflection(Scene& s) {
    s.payload.noise(2, s.random).u16(0x8180).u16(1).u16(s.random.between(8, 30)).u32(1).text("\3big\7example");
    s.add_noise(700, 1400);
    s.udp({s.one_of(2000), victim()}, 53, s.any_port());
}

void dns_answer(Scene& s) {
    write_dns(s.payload, s.random.next(), true);
    s.udp({s.random.percent(70) ? resolver(s) : s.one_of(2000), victim()}, 53, s.ephemeral_port());
}

void ntp_reflection(Scene& s) {
    s.payload.u8(0xd7).u8(s.random.below(100)).u16(0x032a).u16(6).u16(72).noise(432, s.random);
    s.udp({s.one_of(500), victim()}, 123, s.any_port());
}

void ntp_answer(Scene& s) {
    s.payload.u8(0x24).u8(2).noise(46, s.random);
    s.udp({s.one_of(4), victim_or_other(s)}, 123, s.random.percent(50) ? 123 : s.ephemeral_port());
}

void ssdp_answer_to(Scene& s, const Path& path, uint16_t port) {
    s.payload.text("HTTP/1.1 200 OK\r\nCACHE-CONTROL: max-age=1800\r\n");
    s.add_noise(200, 320);
    s.udp(path, 1900, port);
}

void ssdp_reflection(Scene& s) { ssdp_answer_to(s, {s.one_of(20'000), victim()}, 80); }
void ssdp_answer(Scene& s) { ssdp_answer_to(s, {s.client(), s.client()}, s.ephemeral_port()); }

void memcached_answer_to(Scene& s, const Path& path) {
    s.payload.u16(1).u16(s.random.below(700)).u16(700).u16(0);
    s.add_noise(s.random.percent(90) ? 1392 : 20, 1392);
    s.udp(path, 11211, s.any_port());
}

void memcached_reflection(Scene& s) { memcached_answer_to(s, {s.one_of(40), victim()}); }
void memcached_answer(Scene& s) { memcached_answer_to(s, {server_host(20), server_host(s.random.between(1, 9))}); }

void syn_flood(Scene& s) {
    s.hop_limit = s.random.between(40, 250);
    s.tcp({s.forged(), victim()}, {s.any_port(), 443, TH_SYN, uint16_t(s.random.next()), false});
}

void honest_syn(Scene& s) {
    s.tcp({s.random.percent(50) ? s.client() : s.one_of(5000), victim()}, {s.ephemeral_port(), 443, TH_SYN});
}

void vertical_scan(Scene& s) { s.tcp({scanner(), victim()}, {s.any_port(), uint16_t(s.step % 65535 + 1), TH_SYN}); }

void refusal_or_visit(Scene& s) {
    if (s.random.percent(70))
        return s.tcp({victim(), scanner()}, {s.any_port(), s.any_port(), TH_RST | TH_ACK, 0, false});
    s.add_noise(0, 300);
    s.tcp({scanner(), victim()}, {s.ephemeral_port(), 443, TH_ACK, 502});
}

void horizontal_scan(Scene& s) {
    s.tcp({scanner(), server_host(800 + s.step % 60'000)}, {61000, 22, TH_SYN, 1024, false});
}
void ssh_login(Scene& s) { s.tcp({s.client(), s.server()}, {s.ephemeral_port(), 22, TH_SYN}); }

void ping_flood(Scene& s) {
    s.add_noise(1000, 1472);
    s.icmp({s.one_of(300), victim()}, ICMP_ECHO);
}

void honest_ping(Scene& s) {
    s.add_noise(32, 56);
    s.icmp({s.random.percent(50) ? s.client() : s.one_of(5000), victim()}, ICMP_ECHO);
}

void fragment_flood(Scene& s) {
    s.add_noise(1480, 1480);
    s.ip({s.forged(), victim()}, IPPROTO_UDP, Fragment{uint16_t(1480 * s.random.between(1, 40)), s.random.percent(80)});
}

void large_datagram(Scene& s) {
    s.add_noise(1200, 1472);
    s.udp({s.one_of(5000), victim()}, s.ephemeral_port(), 443);
}

void query_storm(Scene& s) {
    write_dns(s.payload, s.random.next(), false);
    s.udp({faulty_client(), resolver(s)}, s.ephemeral_port(), 53);
}

void answer_or_browsing(Scene& s) {
    if (s.random.percent(50)) {
        write_dns(s.payload, s.random.next(), true);
        return s.udp({resolver(s), faulty_client()}, 53, s.ephemeral_port());
    }
    s.add_noise(30, 400);
    s.udp({faulty_client(), s.server()}, s.ephemeral_port(), 443);
}

void syn_flood_over_ip6(Scene& s) {
    Host from = s.forged();
    std::copy_n(scanner().ipv6.begin(), 6, from.ipv6.begin());
    s.tcp(over_ip6(from, victim()), {s.any_port(), 80, TH_SYN});
}

void honest_syn_over_ip6(Scene& s) { s.tcp(over_ip6(s.one_of(5000), victim()), {s.ephemeral_port(), 80, TH_SYN}); }

void neighbour_exhaustion(Scene& s) {
    Host to = victim();
    store(&to.ipv6[8], s.random.next());
    s.add_noise(8, 8);
    s.icmp(over_ip6(s.one_of(50), to), ICMP6_ECHO_REQUEST);
}

void honest_ping_over_ip6(Scene& s) {
    s.add_noise(56, 56);
    s.icmp(over_ip6(s.one_of(5000), s.server()), ICMP6_ECHO_REQUEST);
}

void two_vectors(Scene& s) { s.random.percent(50) ? ntp_reflection(s) : dns_reflection(s); }
void two_answers(Scene& s) { s.random.percent(50) ? ntp_answer(s) : dns_answer(s); }

void arp_storm(Scene& s) { write_arp_frame(s.frame, {client_host(s.random.below(40)), s.server(), 666}, false); }
void honest_arp(Scene& s) { write_arp_frame(s.frame, {client_host(s.random.below(400)), s.server(), 100}, false); }

void login_flood(Scene& s) {
    s.payload.text("POST /login HTTP/1.1\r\nHost: www.example.com\r\n");
    s.add_noise(60, 120);
    s.tcp({s.one_of(3000), victim()},
          {s.ephemeral_port(), 80, TH_PUSH | TH_ACK, uint16_t(s.random.between(500, 4000))});
}

void honest_request(Scene& s) {
    write_http_request(s.payload, s.random);
    s.tcp({s.one_of(5000), victim()},
          {s.ephemeral_port(), 80, TH_PUSH | TH_ACK, uint16_t(s.random.between(500, 4000))});
}

void cldap_answer_to(Scene& s, const Path& path, uint32_t least, uint32_t most) {
    s.payload.u16(0x3084).u16(0);
    s.add_noise(least, most);
    s.udp(path, 389, s.any_port());
}

void carpet_bombing(Scene& s) {
    cldap_answer_to(s, {s.one_of(800), server_host(254 + s.random.below(254))}, 1200, 1460);
}
void cldap_answer(Scene& s) { cldap_answer_to(s, {server_host(30), server_host(s.random.below(700))}, 100, 200); }

/// Each answer is in three pieces, of which only the first has ports.
void fragmented_reflection(Scene& s) {
    const auto piece = static_cast<uint16_t>(s.step % 3);
    if (piece == 0) s.payload.u16(53).u16(s.any_port()).u16(3800).noise(4, s.random).u16(0x8180);
    s.payload.noise(piece == 2 ? s.random.between(200, 1100) : 1480 - s.payload.size(), s.random);
    s.ip({s.one_of(2000), victim()}, IPPROTO_UDP, Fragment{uint16_t(1480 * piece), piece < 2});
}

void syn_ack_reflection(Scene& s) {
    s.tcp({s.one_of(30'000), victim()},
          {uint16_t(s.random.percent(60) ? 443 : 80), s.any_port(), TH_SYN | TH_ACK, 29200, false});
}

void honest_syn_ack(Scene& s) { s.tcp({s.one_of(30), victim()}, {443, s.ephemeral_port(), TH_SYN | TH_ACK, 65160}); }

void stealth_scan(Scene& s) {
    constexpr uint8_t odd_flags[] = {0, TH_FIN, TH_FIN | TH_PUSH | TH_URG};
    s.hop_limit = s.random.between(37, 59);
    s.tcp({scanner(), server_host(s.random.below(254))},
          {40404, uint16_t(s.random.between(1, 1024)), s.random.pick(odd_flags), 1024, false});
}

void gre_flood(Scene& s) {
    s.payload.u32(0x0800).u16(0x4500).noise(538, s.random);
    s.ip({s.one_of(10'000), victim()}, IPPROTO_GRE);
}

void honest_tunnel(Scene& s) {
    s.payload.u32(0x0800).u16(0x4500);
    s.add_noise(38, 1400);
    s.ip({server_host(600), victim()}, IPPROTO_GRE);
}

void telnet_worm(Scene& s) {
    s.tcp({s.one_of(5000), s.server()},
          {s.any_port(), uint16_t(s.random.percent(90) ? 23 : 2323), TH_SYN, uint16_t(s.random.next()), false});
}

void honest_telnet(Scene& s) { s.tcp({client_host(s.random.below(3)), s.server()}, {s.ephemeral_port(), 23, TH_SYN}); }

void database_call(Scene& s, const Host& client) {
    s.add_noise(20, 600);
    const auto port = static_cast<uint16_t>(40'000 + s.random.below(50));
    if (s.random.percent(50)) return s.tcp({client, server_host(5)}, {port, 5432, TH_PUSH | TH_ACK, 502});
    s.tcp({server_host(5), client}, {5432, port, TH_PUSH | TH_ACK, 2048});
}

void retry_loop(Scene& s) { database_call(s, faulty_client()); }
void honest_call(Scene& s) { database_call(s, client_host(s.random.below(60))); }

void expiry_flood(Scene& s) {
    s.hop_limit = s.random.between(1, 3);
    s.add_noise(20, 1200);
    s.udp({s.forged(), s.server()}, s.any_port(), s.any_port());
}

void stray_datagram(Scene& s) {
    s.add_noise(20, 1200);
    s.udp({s.one_of(5000), s.server()}, s.any_port(), s.any_port());
}

void few_bots(Scene& s) {
    constexpr uint32_t bots[] = {101, 2202, 5003, 9904, 14'005};
    const uint32_t bot = s.random.pick(bots);
    s.payload.zeros(1024);
    s.udp({client_host(bot), victim()}, 30'000 + bot, 443);
}

void fragment_flood_over_ip6(Scene& s) {
    s.add_noise(8, 64);
    s.ip(over_ip6(s.forged(), victim()), IPPROTO_TCP, Fragment{uint16_t(8 * s.random.between(1, 8000)), true});
}

constexpr IncidentKind every_incident[] = {
    {"DNS reflection", dns_reflection, dns_answer},
    {"NTP reflection", ntp_reflection, ntp_answer},
    {"SSDP reflection", ssdp_reflection, ssdp_answer},
    {"memcached reflection", memcached_reflection, memcached_answer},
    {"SYN flood", syn_flood, honest_syn},
    {"vertical scan", vertical_scan, refusal_or_visit},
    {"horizontal scan", horizontal_scan, ssh_login},
    {"ping flood", ping_flood, honest_ping},
    {"fragment flood", fragment_flood, large_datagram},
    {"one client's DNS storm", query_storm, answer_or_browsing},
    {"IPv6 SYN flood", syn_flood_over_ip6, honest_syn_over_ip6},
    {"IPv6 neighbour exhaustion", neighbour_exhaustion, honest_ping_over_ip6},
    {"NTP and DNS reflection", two_vectors, two_answers},
    {"ARP storm on a VLAN", arp_storm, honest_arp},
    {"HTTP login flood", login_flood, honest_request},
    {"CLDAP at a whole subnet", carpet_bombing, cldap_answer},
    {"fragmented DNS reflection", fragmented_reflection, dns_answer},
    {"SYN-ACK reflection", syn_ack_reflection, honest_syn_ack},
    {"stealth scan", stealth_scan, refusal_or_visit},
    {"GRE flood", gre_flood, honest_tunnel},
    {"telnet worm", telnet_worm, honest_telnet},
    {"one client's retry loop", retry_loop, honest_call},
    {"TTL expiry flood", expiry_flood, stray_datagram},
    {"UDP flood from five hosts", few_bots, large_datagram},
    {"IPv6 fragment flood", fragment_flood_over_ip6, honest_syn_over_ip6},
};

}  // namespace

std::span<const IncidentKind> incident_kinds() { return every_incident; }

}  // namespace weir::traffic
