// What the decoders of all protocols share. Each prints its header and hands the rest of the packet to the next.
#pragma once

#include "user/capture/print/address.hpp"
#include "user/capture/print/conversations.hpp"
#include "user/capture/print/printer.hpp"
#include "user/capture/print/slice.hpp"
#include "user/capture/print/text.hpp"

namespace weir::print {

struct Decoder {
    PrintOptions options;
    Text out;
    int ip_headers = 0;  ///< So far in this packet. Tunnels and ICMP quotations nest them.
    // Each of these two grows to 12 MiB.
    Conversations<Ipv4Address, 1 << 17> ipv4_conversations;
    Conversations<Ipv6Address, 1 << 16> ipv6_conversations;

    /// The capture ends inside this protocol's header.
    void truncated(std::string_view protocol) { out(" [|", protocol, ']'); }
    void invalid() { out(" (invalid)"); }
    /// Decoding stops at one of weir's limits.
    void too_many(std::string_view what) { out("[too many ", what, ']'); }
};

/// What a transport protocol needs from the IP header around it.
template <class Address>
struct Envelope {
    Address source;
    Address destination;
    Address final_destination;  ///< After any source route. Checksums cover this one.
    bool fragmented = false;
    bool addresses_printed = false;
};

template <class Address>
constexpr bool is_ipv6 = std::same_as<Address, Ipv6Address>;

/// IANA's protocol numbers.
namespace protocol {
constexpr uint8_t hop_by_hop = 0, icmp = 1, ipv4 = 4, tcp = 6, udp = 17, ipv6 = 41, routing = 43, fragment = 44,
                  authentication = 51, icmp6 = 58, none = 59, destination_options = 60;
}  // namespace protocol

constexpr uint32_t ipv4_header_size = 20;  ///< Without options.
constexpr uint32_t ipv6_header_size = 40;

/// Returns the size of the link's header, which -x and its kin leave out.
uint32_t print_link(Decoder& decoder, const Link& link, Slice frame);
void print_arp(Decoder& decoder, Slice packet);
void print_ipv4(Decoder& decoder, Slice packet);
void print_ipv6(Decoder& decoder, Slice packet);
void print_icmp(Decoder& decoder, Slice message, const Envelope<Ipv4Address>& envelope);
void print_icmp6(Decoder& decoder, Slice message, const Envelope<Ipv6Address>& envelope);
template <class Address>
void print_tcp(Decoder& decoder, Slice segment, const Envelope<Address>& envelope);
/// Returns false if the line ends with them. `acknowledged` is the origin of selective acknowledgements.
bool print_tcp_options(Decoder& decoder, Slice options, uint32_t acknowledged);
void print_multipath_option(Decoder& decoder, Slice option);
template <class Address>
void print_udp(Decoder& decoder, Slice datagram, const Envelope<Address>& envelope);
enum class DnsKind : uint8_t { unicast, multicast };
void print_dns(Decoder& decoder, Slice message, DnsKind kind);
void print_dns_over_tcp(Decoder& decoder, Slice payload);
void print_http(Decoder& decoder, Slice payload);

}  // namespace weir::print
