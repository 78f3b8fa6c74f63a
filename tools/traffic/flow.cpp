#include "tools/traffic/flow.hpp"

#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/tcp.h>

#include "tools/traffic/payload.hpp"

namespace weir::traffic {
namespace {

using enum Flow::Kind;

struct Service {
    uint32_t percent;  ///< Of flows, and so of packets.
    Flow::Kind kind;
    uint16_t first_port = 0;
    uint16_t last_port = first_port;
};

/// The ranges stop short of ports that tcpdump would take for RTSP (8554) and AppleTalk (from 16512).
constexpr Service services[] = {
    {48, tls, 443},
    {15, http, 80},
    {4, tcp, 22},          // SSH
    {2, tcp, 5432},        // PostgreSQL
    {7, tcp, 8100, 8499},  // In-house services
    {6, dns, 53},
    {9, udp, 443},           // QUIC
    {4, udp, 16384, 16499},  // Calls
    {1, fragmented_udp, 9000},
    {2, ping},
    {2, neighbour},
};

/// Leaves room in a 1,500-byte packet for IPv6, an extension header, TCP and its timestamps.
constexpr uint32_t full_payload = 1420;
constexpr uint16_t handshake_steps = 3;

const Service& pick_service(Random& random) {
    const Service* service = services;
    for (uint32_t draw = random.below(100); draw >= service->percent; ++service) draw -= service->percent;
    return *service;
}

/// Downloads mostly fill their packets, and what clients send is mostly small.
uint32_t payload_size(bool from_server, Random& random) {
    if (!from_server) return random.between(24, 400);
    return random.percent(85) ? full_payload : random.between(24, full_payload);
}

void write_tcp_options(Buffer& segment, bool syn, uint32_t milliseconds) {
    if (syn) {
        segment.u8(TCPOPT_MAXSEG).u8(TCPOLEN_MAXSEG).u16(1460).u8(TCPOPT_SACK_PERMITTED).u8(TCPOLEN_SACK_PERMITTED);
    } else {
        segment.u8(TCPOPT_NOP).u8(TCPOPT_NOP);
    }
    segment.u8(TCPOPT_TIMESTAMP).u8(TCPOLEN_TIMESTAMP).u32(milliseconds).u32(syn ? 0 : milliseconds - 20);
    if (syn) segment.u8(TCPOPT_NOP).u8(TCPOPT_WINDOW).u8(TCPOLEN_WINDOW).u8(7);
}

}  // namespace

Flow::Flow(uint32_t hosts, const Mix& mix, Random& random) : seed_(random.next()) {
    const Service& service = pick_service(random);
    const uint32_t servers = std::max(hosts / 4, 1U);
    client_ = {random.below(hosts - servers), uint32_t(random.next()), uint16_t(random.between(32768, 60999))};
    server_ = {random.skewed_below(servers), uint32_t(random.next()),
               uint16_t(random.between(service.first_port, service.last_port))};
    // Every kind lasts as long, which keeps the mix steady as flows are replaced, and ends with a whole pair.
    steps_ = 2 * random.between(5, 60);
    vlan_ = random.percent(mix.tagged_percent) ? 100 * random.between(1, 4) : 0;
    kind_ = service.kind;
    ipv6_ = random.percent(mix.ipv6_percent);
    ip_options_ = random.percent(1);
}

void Flow::join_midway(Random& random) { step_ = random.below(steps_); }

void Flow::write_next(Buffer& frame, Buffer& segment, uint32_t milliseconds, Random& random) {
    const bool reply = step_ % 2;
    segment.clear();
    switch (kind_) {
    case http:
    case tls:
    case tcp: write_tcp(frame, segment, milliseconds, random); break;
    case dns:
    case udp: {
        const bool from_server = kind_ == dns ? reply : random.percent(65);
        write_udp(segment, from_server, random);
        send(frame, segment, from_server, IPPROTO_UDP);
        break;
    }
    case fragmented_udp: write_udp_fragment(frame, segment); break;
    case ping: write_ping(frame, segment, reply); break;
    case neighbour: write_neighbour_discovery(frame, segment, reply); break;
    }
    ++step_;
}

Path Flow::path(bool from_server) const {
    Path path{client_host(client_.host), server_host(server_.host), vlan_, ipv6_, ip_options_};
    if (from_server) std::swap(path.from, path.to);
    return path;
}

void Flow::send(Buffer& frame, Buffer& segment, bool from_server, uint8_t protocol) const {
    const Path way = path(from_server);
    set_checksum(segment, way, protocol);
    write_ip_frame(frame, way, {protocol, uint16_t(seed_ + step_), segment.view()});
}

Flow::Turn Flow::next_turn(Random& random) const {
    constexpr Turn opening[] = {
        {false, TH_SYN},      {true, TH_SYN | TH_ACK}, {false, TH_ACK}, {false, TH_PUSH | TH_ACK, true},
        {true, TH_ACK, true},
    };
    constexpr Turn closing[] = {{true, TH_FIN | TH_ACK}, {false, TH_FIN | TH_ACK}, {true, TH_ACK}};
    const size_t left = steps_ - step_;
    const bool ends_in_reset = seed_ % 8 == 0;

    if (step_ < std::size(opening)) return opening[step_];
    if (ends_in_reset && left == 1) return {false, TH_RST | TH_ACK};
    if (!ends_in_reset && left <= std::size(closing)) return closing[std::size(closing) - left];
    if (random.percent(58)) return {true, uint8_t(random.percent(30) ? TH_PUSH | TH_ACK : TH_ACK), true};
    return random.percent(20) ? Turn{false, TH_PUSH | TH_ACK, true} : Turn{false, TH_ACK};
}

void Flow::write_tcp(Buffer& frame, Buffer& segment, uint32_t milliseconds, Random& random) {
    const Turn turn = next_turn(random);
    End& sender = turn.from_server ? server_ : client_;
    const End& receiver = turn.from_server ? client_ : server_;
    const bool syn = turn.flags & TH_SYN;

    segment.u16(sender.port).u16(receiver.port).u32(sender.sequence).u32(turn.flags & TH_ACK ? receiver.sequence : 0);
    segment.u16(0).u16(syn ? 64240 : random.between(500, 4000)).u16(0).u16(0);
    write_tcp_options(segment, syn, milliseconds);
    const size_t header_size = segment.size();
    segment.set_u16(12, header_size / 4 << 12 | turn.flags);
    if (turn.has_data) write_tcp_data(segment, turn.from_server, random);

    sender.sequence += turn.flags & (TH_SYN | TH_FIN) ? 1 : segment.size() - header_size;
    send(frame, segment, turn.from_server, IPPROTO_TCP);
}

void Flow::write_tcp_data(Buffer& segment, bool from_server, Random& random) const {
    const uint32_t size = payload_size(from_server, random);
    if (kind_ == http && !from_server) return write_http_request(segment, random);
    if (kind_ == http && step_ == handshake_steps + 1) return write_http_response(segment, size, random);
    if (kind_ == tls && step_ == handshake_steps) return write_tls_client_hello(segment, random);
    if (kind_ == tls) return write_tls_data(segment, size, random);
    segment.noise(size, random);
}

void Flow::write_udp(Buffer& segment, bool from_server, Random& random) const {
    segment.u16((from_server ? server_ : client_).port).u16((from_server ? client_ : server_).port).u16(0).u16(0);
    if (kind_ == dns) {
        write_dns(segment, exchange(), from_server);
    } else {
        segment.noise(kind_ == udp ? payload_size(from_server, random) : random.between(1500, 2800), random);
    }
    segment.set_u16(4, segment.size());
}

/// Each pair of steps sends the halves of one datagram, which is made afresh for each rather than kept.
void Flow::write_udp_fragment(Buffer& frame, Buffer& segment) const {
    constexpr uint16_t first_size = 1440;
    const Path way = path(true);
    Random content(exchange());
    write_udp(segment, true, content);
    set_checksum(segment, way, IPPROTO_UDP);

    const bool first = step_ % 2 == 0;
    const Bytes part = first ? segment.view().first(first_size) : segment.view().subspan(first_size);
    write_ip_frame(frame, way,
                   {IPPROTO_UDP, uint16_t(exchange()), part, Fragment{first ? uint16_t{} : first_size, first}});
}

void Flow::write_ping(Buffer& frame, Buffer& segment, bool reply) const {
    Random content(exchange());
    segment.u8(ipv6_ ? (reply ? ICMP6_ECHO_REPLY : ICMP6_ECHO_REQUEST) : (reply ? ICMP_ECHOREPLY : ICMP_ECHO));
    segment.u8(0).u16(0).u16(client_.port).u16(step_ / 2 + 1).noise(56, content);
    send(frame, segment, reply, ipv6_ ? uint8_t{IPPROTO_ICMPV6} : uint8_t{IPPROTO_ICMP});
}

void Flow::write_neighbour_discovery(Buffer& frame, Buffer& segment, bool reply) const {
    constexpr uint32_t solicited_and_override = 0x60000000;
    const Path way = path(reply);
    if (!ipv6_) return write_arp_frame(frame, way, reply);
    segment.u8(reply ? ND_NEIGHBOR_ADVERT : ND_NEIGHBOR_SOLICIT).u8(0).u16(0).u32(reply ? solicited_and_override : 0);
    segment.bytes(server_host(server_.host).ipv6);
    segment.u8(reply ? ND_OPT_TARGET_LINKADDR : ND_OPT_SOURCE_LINKADDR).u8(1).bytes(way.from.mac);
    send(frame, segment, reply, IPPROTO_ICMPV6);
}

}  // namespace weir::traffic
