// Ethernet, VLAN tags, and the cooked, raw and loopback links.
#include <pcap/dlt.h>

#include "user/capture/print/decoder.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

constexpr int max_vlan_tags = 16;
constexpr uint32_t vlan_tag_size = 4;

namespace ethertype {
constexpr uint16_t largest_length = 1500, ipv4 = 0x0800, arp = 0x0806, reverse_arp = 0x8035, ipv6 = 0x86dd;
}  // namespace ethertype

constexpr Name ethertypes[] = {
    {ethertype::ipv4, "IPv4"},  {ethertype::ipv6, "IPv6"},
    {ethertype::arp, "ARP"},    {0x8100, "802.1Q"},
    {0x88a8, "802.1Q-QinQ"},    {0x9100, "802.1Q-9100"},
    {0x9200, "802.1Q-9200"},    {ethertype::reverse_arp, "Reverse ARP"},
    {0x8808, "MPCP"},           {0x8809, "Slow Protocols"},
    {0x8847, "MPLS unicast"},   {0x8848, "MPLS multicast"},
    {0x8863, "PPPoE D"},        {0x8864, "PPPoE S"},
    {0x888e, "EAPOL"},          {0x88cc, "LLDP"},
    {0x88e5, "802.1AE MACsec"}, {0x88f7, "PTP"},
    {0x9000, "Loopback"},
};

constexpr bool is_vlan(uint16_t type) { return type == 0x8100 || type == 0x88a8 || type == 0x9100 || type == 0x9200; }

using PrintPacket = void (*)(Decoder&, Slice);

/// Null for what is not decoded.
PrintPacket printer_of(uint16_t type) {
    if (type == ethertype::ipv4) return print_ipv4;
    if (type == ethertype::ipv6) return print_ipv6;
    return type == ethertype::arp || type == ethertype::reverse_arp ? print_arp : nullptr;
}

void print_ethertype(Decoder& decoder, uint16_t type) {
    if (type <= ethertype::largest_length) return decoder.out("802.3");
    if (!decoder.options.quiet) return decoder.out("ethertype ", name_of(ethertypes, type), " (0x", Hex{type, 4}, ')');
    const std::string_view name = name_of(ethertypes, type, "");
    name.empty() ? decoder.out("Unknown Ethertype (0x", Hex{type, 4}, ')') : decoder.out(name);
}

void print_vlan_tag(Text& out, uint16_t control) {
    out("vlan ", control & 0xfffU, ", p ", control / 0x2000U, control & 0x1000 ? ", DEI, " : ", ");
}

/// A frame, seen through its VLAN tags.
struct Tagged {
    uint16_t outer_type;
    uint16_t type;
    uint32_t first_tag;
    uint32_t payload;

    Tagged(Slice frame, uint32_t type_at, uint32_t header_size)
        : outer_type(frame.u16(type_at)), type(outer_type), first_tag(header_size), payload(header_size) {
        for (int tags = 0; is_vlan(type) && tags < max_vlan_tags && frame.has(payload + vlan_tag_size); ++tags) {
            type = frame.u16(payload + 2);
            payload += vlan_tag_size;
        }
    }

    /// The link's header is all that there is to say about a protocol that is not decoded.
    bool shows_header(const Decoder& decoder) const {
        return decoder.options.link_header || (!printer_of(type) && !is_vlan(type));
    }
};

uint32_t print_payload(Decoder& decoder, Slice frame, const Tagged& tagged) {
    const Slice payload = frame.from(tagged.payload);
    if (const PrintPacket print = printer_of(tagged.type)) {
        print(decoder, payload);
    } else if (is_vlan(tagged.type)) {
        payload.has(vlan_tag_size) ? decoder.too_many("VLAN tags") : decoder.truncated("vlan");
    }
    return tagged.payload;
}

uint32_t truncated_link(Decoder& decoder, Slice frame, std::string_view name) {
    decoder.truncated(name);
    return frame.length();
}

void print_ethernet_header(Decoder& decoder, Slice frame, const Tagged& tagged) {
    Text& out = decoder.out;
    out(frame.read<MacAddress>(6), " > ", frame.read<MacAddress>(0), ", ");
    print_ethertype(decoder, tagged.outer_type);
    out(", length ", tagged.outer_type <= ethertype::largest_length ? tagged.outer_type : frame.length(), ": ");
    for (uint32_t tag = tagged.first_tag; tag < tagged.payload; tag += vlan_tag_size) {
        print_vlan_tag(out, frame.u16(tag));
        print_ethertype(decoder, frame.u16(tag + 2));
        out(", ");
    }
}

uint32_t print_ethernet(Decoder& decoder, Slice frame) {
    constexpr uint32_t header_size = 14;
    if (!frame.has(header_size)) return truncated_link(decoder, frame, "ether");
    const Tagged tagged(frame, 12, header_size);
    if (tagged.shows_header(decoder)) print_ethernet_header(decoder, frame, tagged);
    return print_payload(decoder, frame, tagged);
}

/// The rest of either version's header: the sender's address, then the protocol.
uint32_t print_cooked(Decoder& decoder, Slice frame, const Tagged& tagged, Bytes sender) {
    Text& out = decoder.out;
    const bool shows_header = tagged.shows_header(decoder);
    if (shows_header && sender.size() == sizeof(MacAddress)) out(load<MacAddress>(sender.data()), ' ');
    if (shows_header && (!decoder.options.quiet || !printer_of(tagged.type)))
        out("ethertype ", name_of(ethertypes, tagged.outer_type), " (0x", Hex{tagged.outer_type, 4}, "), length ",
            frame.length(), ": ");
    for (uint32_t tag = tagged.first_tag; tag < tagged.payload; tag += vlan_tag_size) {
        if (shows_header) print_vlan_tag(out, frame.u16(tag));
        if (!decoder.options.quiet) out("ethertype ", name_of(ethertypes, frame.u16(tag + 2)), ", ");
    }
    return print_payload(decoder, frame, tagged);
}

std::string_view direction_name(uint16_t packet_type) {
    constexpr std::string_view names[] = {"In", "B", "M", "P", "Out"};
    return packet_type < std::size(names) ? names[packet_type] : "?";
}

/// What fills a column of `width` that holds `used` characters.
std::string_view padding(size_t used, size_t width) { return {"     ", width - std::min(used, width)}; }

uint32_t print_cooked_v1(Decoder& decoder, Slice frame) {
    constexpr uint32_t header_size = 16;
    if (!frame.has(header_size)) return truncated_link(decoder, frame, "sll");
    const Tagged tagged(frame, 14, header_size);
    const std::string_view direction = direction_name(frame.u16(0));
    if (tagged.shows_header(decoder)) decoder.out(padding(direction.size(), 3), direction, ' ');
    return print_cooked(decoder, frame, tagged, frame.bytes(6, frame.u16(4)));
}

uint32_t print_cooked_v2(Decoder& decoder, Slice frame) {
    constexpr uint32_t header_size = 20;
    if (!frame.has(header_size)) return truncated_link(decoder, frame, "sll2");
    Text& out = decoder.out;
    const Tagged tagged(frame, 0, header_size);
    const uint32_t interface = frame.u32(4);
    const std::string_view direction = direction_name(frame.u8(10));
    // The index names an interface of the machine that captured, which need not be this one.
    const size_t column = out.size();
    out("if", interface);
    out(padding(out.size() - column, 5), ' ', direction, padding(direction.size(), 3), ' ');
    if (tagged.shows_header(decoder)) out("ifindex ", interface, ' ');
    return print_cooked(decoder, frame, tagged, frame.bytes(12, frame.u8(11)));
}

uint32_t print_raw(Decoder& decoder, Slice packet) {
    if (decoder.options.link_header) decoder.out("ip: ");
    if (!packet.has(1)) return truncated_link(decoder, packet, "ip");
    packet.u8(0) >> 4 == 6 ? print_ipv6(decoder, packet) : print_ipv4(decoder, packet);
    return 0;
}

uint32_t print_loopback(Decoder& decoder, Slice frame) {
    constexpr uint32_t header_size = 4;
    if (!frame.has(header_size)) return truncated_link(decoder, frame, "null");
    // The family is small, which tells its byte order. The BSDs and macOS each have their own number for IPv6.
    const uint32_t family = std::min(frame.u32(0), frame.read<uint32_t>(0));
    const uint16_t type = family == 2                                    ? ethertype::ipv4
                          : family == 24 || family == 28 || family == 30 ? ethertype::ipv6
                                                                         : 0;
    const PrintPacket print = printer_of(type);
    if (decoder.options.link_header || !print) {
        const std::string_view name = name_of(ethertypes, type);
        const bool is_brief = decoder.options.quiet && print;
        is_brief ? decoder.out(name) : decoder.out("AF ", name, " (", family, ')');
        decoder.out(", length ", frame.length(), ": ");
    }
    if (print) print(decoder, frame.from(header_size));
    return header_size;
}

}  // namespace

uint32_t print_link(Decoder& decoder, const Link& link, Slice frame) {
    switch (link.type) {
    case DLT_EN10MB: return print_ethernet(decoder, frame);
    case DLT_LINUX_SLL: return print_cooked_v1(decoder, frame);
    case DLT_LINUX_SLL2: return print_cooked_v2(decoder, frame);
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6: return print_raw(decoder, frame);
    case DLT_NULL:
    case DLT_LOOP: return print_loopback(decoder, frame);
    default: decoder.out("link-type ", static_cast<uint32_t>(link.type), ", length ", frame.length()); return 0;
    }
}

}  // namespace weir::print
