// The protocol numbers that expressions look through, or look for.
#pragma once

#include <linux/if_ether.h>

#include <algorithm>
#include <cstdint>

namespace weir::filter {

constexpr uint16_t tag_types[] = {0x8100, 0x88a8, 0x9100};
constexpr uint32_t tag_size = 4;

/// Offsets in a network header.
struct AddressPlace {
    uint16_t ether_type;
    uint32_t source, destination;
};
constexpr AddressPlace address_places[] = {
    {ETH_P_IP, 12, 16}, {ETH_P_IPV6, 8, 24}, {ETH_P_ARP, 14, 24}, {ETH_P_RARP, 14, 24}};

constexpr uint8_t tcp_protocol = 6, udp_protocol = 17, icmp6_protocol = 58, sctp_protocol = 132;
constexpr uint8_t protocols_with_ports[] = {tcp_protocol, udp_protocol, sctp_protocol};

constexpr uint8_t fragment_header = 44, authentication_header = 51;
/// IANA's list (RFC 7045), less ESP, whose end cannot be seen, and the two for experiments, which have no set form.
constexpr uint8_t extension_headers[] = {0, 43, fragment_header, 60, authentication_header, 135, 139, 140};

/// One bit of a word for each extension header. No two of them have the same remainder.
constexpr uint32_t extension_modulus = 31;
constexpr uint32_t extension_bit(uint32_t header) { return 1U << header % extension_modulus; }

constexpr bool is_tag_type(uint32_t type) { return std::ranges::count(tag_types, type) != 0; }
constexpr bool has_ports(uint32_t protocol) { return std::ranges::count(protocols_with_ports, protocol) != 0; }
constexpr bool is_extension(uint32_t protocol) { return std::ranges::count(extension_headers, protocol) != 0; }

}  // namespace weir::filter
