// What IPv4 and IPv6 have in common.
#pragma once

#include "user/capture/print/decoder.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {

constexpr int max_ip_headers = 8;

inline constexpr Name protocol_names[] = {
    {protocol::tcp, "TCP"},
    {protocol::udp, "UDP"},
    {protocol::icmp, "ICMP"},
    {protocol::icmp6, "ICMPv6"},
    {protocol::hop_by_hop, "Options"},
    {protocol::routing, "Routing"},
    {protocol::fragment, "Fragment"},
    {protocol::ipv4, "IPIP"},
    {protocol::ipv6, "IPv6"},
    {protocol::authentication, "AH"},
    {2, "IGMP"},
    {33, "DCCP"},
    {46, "RSVP"},
    {47, "GRE"},
    {50, "ESP"},
    {88, "EIGRP"},
    {89, "OSPF"},
    {103, "PIM"},
    {112, "VRRP"},
    {132, "SCTP"},
};

constexpr bool is_extension(uint8_t number) {
    return number == protocol::hop_by_hop || number == protocol::destination_options || number == protocol::routing ||
           number == protocol::fragment;
}

inline uint32_t extension_size(uint8_t number, Slice header) {
    return number == protocol::fragment ? 8 : (header.u8(1) + 1) * 8;
}

/// TCP and UDP print the addresses themselves, with their ports, if they come straight after the IP header.
constexpr bool has_ports(uint8_t number) { return number == protocol::tcp || number == protocol::udp; }

template <class Address>
void print_addresses(Text& out, Envelope<Address>& envelope) {
    out(envelope.source, " > ", envelope.destination, ": ");
    envelope.addresses_printed = true;
}

/// Begins a TCP or UDP line. Returns false if it ends too, because the ports were not captured.
template <class Address>
bool print_endpoints(Decoder& decoder, Slice header, const Envelope<Address>& envelope, std::string_view protocol) {
    Text& out = decoder.out;
    if (!header.has(4)) [[unlikely]] {
        if (!envelope.addresses_printed)
            out(envelope.source, " > ", envelope.destination, protocol == "tcp" ? ":" : ": ");
        decoder.truncated(protocol);
        return false;
    }
    if (envelope.addresses_printed) {
        out(header.u16(0), " > ", header.u16(2), ": ");
    } else {
        out(envelope.source, '.', header.u16(0), " > ", envelope.destination, '.', header.u16(2), ": ");
    }
    return true;
}

namespace port {
constexpr uint16_t dns = 53, http = 80, multicast_dns = 5353, other_http = 8080;
}  // namespace port

inline bool uses_port(Slice header, uint16_t port) { return header.u16(0) == port || header.u16(2) == port; }

/// Prints what follows the IP header and its extensions.
template <class Address>
void print_transport(Decoder& decoder, uint8_t number, Slice payload, const Envelope<Address>& envelope) {
    if (number == protocol::tcp) return print_tcp(decoder, payload, envelope);
    if (number == protocol::udp) return print_udp(decoder, payload, envelope);
    if constexpr (is_ipv6<Address>) {
        if (number == protocol::icmp6) return print_icmp6(decoder, payload, envelope);
    } else {
        if (number == protocol::icmp) return print_icmp(decoder, payload, envelope);
    }
    if (number == protocol::ipv4) return print_ipv4(decoder, payload);
    if (number == protocol::ipv6) return print_ipv6(decoder, payload);
    if (number == protocol::none) return decoder.out("no next header");
    decoder.out(" ip-proto-", number, ' ', payload.length());
}

}  // namespace weir::print
