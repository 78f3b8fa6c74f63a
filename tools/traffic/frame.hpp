// The layers beneath the transport: Ethernet, VLAN, ARP, IPv4 and IPv6.
#pragma once

#include <array>
#include <optional>

#include "tools/traffic/buffer.hpp"

namespace weir::traffic {

struct Host {
    std::array<uint8_t, 6> mac;
    std::array<uint8_t, 4> ipv4;
    std::array<uint8_t, 16> ipv6;
};

/// Clients are in 10.0.0.0/14, from 10.0.0.1, and in 2001:db8:1::/48, from 2001:db8:1::1.
Host client_host(uint32_t number);
/// Servers fill 192.0.2.0/24, 198.51.100.0/24 and 203.0.113.0/24 in turn, then 172.16.0.0/12. They are in
/// 2001:db8:2::/48 too, from 2001:db8:2::1.
Host server_host(uint32_t number);

/// What one direction of a flow puts around each of its segments.
struct Path {
    Host from;
    Host to;
    uint16_t vlan = 0;  ///< Zero for no tag.
    bool ipv6 = false;
    bool ip_options = false;  ///< IPv4 options, or an IPv6 destination options header.
};

struct Fragment {
    uint16_t offset = 0;  ///< In bytes.
    bool more = false;
};

struct Datagram {
    uint8_t protocol = 0;
    uint16_t id = 0;
    Bytes payload;
    std::optional<Fragment> fragment;
};

void write_ip_frame(Buffer& frame, const Path& path, const Datagram& datagram);
void write_arp_frame(Buffer& frame, const Path& path, bool reply);

/// Fills in the checksum of a finished TCP, UDP, ICMP or ICMPv6 segment.
void set_checksum(Buffer& segment, const Path& path, uint8_t protocol);

}  // namespace weir::traffic
