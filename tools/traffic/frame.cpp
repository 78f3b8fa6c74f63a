#include "tools/traffic/frame.hpp"

#include <net/ethernet.h>
#include <net/if_arp.h>
#include <netinet/ip.h>

namespace weir::traffic {
namespace {

constexpr uint8_t hop_limit = 64;
constexpr uint32_t hosts_in_subnet = 254;

Host make_host(uint8_t site, uint32_t number, uint32_t ipv4) {
    Host host{.mac = {0x02, site}, .ipv6 = {0x20, 0x01, 0x0d, 0xb8, 0, site}};
    store(&host.mac[2], swap_bytes(number + 1));
    store(&host.ipv4[0], swap_bytes(ipv4));
    store(&host.ipv6[12], swap_bytes(number + 1));
    return host;
}

/// The address of a network's `number`th host, leaving out those that end in 0 or 255.
uint32_t address_in(uint32_t network, uint32_t number) {
    return network + (number / hosts_in_subnet << 8) + number % hosts_in_subnet + 1;
}

/// RFC 1071. The sum may be taken in any byte order and word size, provided that it is folded and swapped last.
uint64_t sum(Bytes bytes) {
    uint64_t total = 0;
    size_t at = 0;
    for (; at + 4 <= bytes.size(); at += 4) total += load<uint32_t>(&bytes[at]);
    for (; at < bytes.size(); ++at) total += bytes[at] << at % 2 * 8;
    return total;
}

uint16_t checksum_of(uint64_t total) {
    while (total >> 16) total = (total & 0xffff) + (total >> 16);
    return swap_bytes<uint16_t>(~total);
}

void write_ethernet(Buffer& frame, Bytes destination, const Path& path, uint16_t type) {
    frame.clear().bytes(destination).bytes(path.from.mac);
    if (path.vlan) frame.u16(ETHERTYPE_VLAN).u16(path.vlan);
    frame.u16(type);
}

void pad_to_minimum(Buffer& frame) {
    if (frame.size() < ETH_ZLEN) frame.zeros(ETH_ZLEN - frame.size());
}

void write_ipv4(Buffer& frame, const Path& path, const Datagram& datagram) {
    const size_t start = frame.size();
    const size_t header_size = path.ip_options ? 24 : 20;
    const auto& fragment = datagram.fragment;
    frame.u8(0x40 | header_size / 4).u8(0).u16(header_size + datagram.payload.size());
    frame.u16(datagram.id).u16(fragment ? fragment->offset / 8 | (fragment->more ? IP_MF : 0) : IP_DF);
    frame.u8(hop_limit).u8(datagram.protocol).u16(0).bytes(path.from.ipv4).bytes(path.to.ipv4);
    if (path.ip_options) frame.u8(IPOPT_RA).u8(4).u16(0);
    frame.set_u16(start + offsetof(iphdr, check), checksum_of(sum(frame.view().subspan(start))));
}

void write_ipv6(Buffer& frame, const Path& path, const Datagram& datagram) {
    constexpr size_t extension_size = 8;
    constexpr uint8_t padding_option = 1;
    const auto& fragment = datagram.fragment;
    const uint8_t after_options = fragment ? uint8_t{IPPROTO_FRAGMENT} : datagram.protocol;
    frame.u32(6U << 28).u16((path.ip_options + fragment.has_value()) * extension_size + datagram.payload.size());
    frame.u8(path.ip_options ? uint8_t{IPPROTO_DSTOPTS} : after_options);
    // Neighbour discovery is valid only with the highest hop limit.
    frame.u8(datagram.protocol == IPPROTO_ICMPV6 ? 255 : hop_limit).bytes(path.from.ipv6).bytes(path.to.ipv6);
    if (path.ip_options) frame.u8(after_options).u8(0).u8(padding_option).u8(4).zeros(4);
    if (fragment) frame.u8(datagram.protocol).u8(0).u16(fragment->offset | fragment->more).u32(datagram.id);
}

}  // namespace

Host client_host(uint32_t number) {
    return make_host(1, number, address_in(0x0a000000 | number % 4 << 16, number / 4));
}

Host server_host(uint32_t number) {
    constexpr uint32_t documentation[] = {0xc0000200, 0xc6336400, 0xcb007100};
    const uint32_t subnet = number / hosts_in_subnet;
    return make_host(2, number,
                     subnet < std::size(documentation) ? address_in(documentation[subnet], number % hosts_in_subnet)
                                                       : address_in(0xac100000, number));
}

void write_ip_frame(Buffer& frame, const Path& path, const Datagram& datagram) {
    write_ethernet(frame, path.to.mac, path, path.ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP);
    (path.ipv6 ? write_ipv6 : write_ipv4)(frame, path, datagram);
    pad_to_minimum(frame.bytes(datagram.payload));
}

void write_arp_frame(Buffer& frame, const Path& path, bool reply) {
    constexpr std::array<uint8_t, 6> broadcast{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, unknown{};
    write_ethernet(frame, reply ? path.to.mac : broadcast, path, ETHERTYPE_ARP);
    frame.u16(ARPHRD_ETHER).u16(ETHERTYPE_IP).u8(6).u8(4).u16(reply ? ARPOP_REPLY : ARPOP_REQUEST);
    frame.bytes(path.from.mac).bytes(path.from.ipv4).bytes(reply ? path.to.mac : unknown).bytes(path.to.ipv4);
    pad_to_minimum(frame);
}

void set_checksum(Buffer& segment, const Path& path, uint8_t protocol) {
    uint64_t total = sum(segment.view());
    if (protocol != IPPROTO_ICMP) {
        total += path.ipv6 ? sum(path.from.ipv6) + sum(path.to.ipv6) : sum(path.from.ipv4) + sum(path.to.ipv4);
        total += swap_bytes<uint16_t>(protocol) + swap_bytes<uint16_t>(segment.size());
    }
    const uint16_t checksum = checksum_of(total);
    switch (protocol) {
    case IPPROTO_TCP: segment.set_u16(16, checksum); break;
    case IPPROTO_UDP: segment.set_u16(6, checksum ? checksum : 0xffff); break;  // Zero means "none".
    default: segment.set_u16(2, checksum);
    }
}

}  // namespace weir::traffic
