// IPv4 (RFC 791).
#include "user/capture/print/checksum.hpp"
#include "user/capture/print/ip.hpp"

namespace weir::print {
namespace {

constexpr uint16_t more_fragments = 0x2000, offset_mask = 0x1fff;
constexpr Name fragment_flags[] = {{more_fragments, "+"}, {0x4000, "DF"}, {0x8000, "rsvd"}};

namespace ip_option {
constexpr uint8_t end = 0, nop = 1, record_route = 7, timestamp = 68, loose_route = 131, strict_route = 137,
                  router_alert = 148;
}  // namespace ip_option

constexpr Name option_names[] = {
    {ip_option::end, "EOL"},
    {ip_option::nop, "NOP"},
    {ip_option::record_route, "RR"},
    {ip_option::timestamp, "timestamp"},
    {82, "traceroute"},
    {130, "security"},
    {ip_option::loose_route, "LSRR"},
    {ip_option::strict_route, "SSRR"},
    {ip_option::router_alert, "RA"},
};

/// Both kinds of list hold a one-based pointer to the next entry that a router will use.
uint32_t next_entry(Slice list) { return list.u8(2) - 1U; }

void print_route(Text& out, Slice route) {
    for (uint32_t at = 3; route.has(at + 4); at += 4) {
        out(' ', route.read<Ipv4Address>(at));
        if (next_entry(route) > at) out(',');
    }
}

void print_timestamps(Text& out, Slice list) {
    static constexpr Name kinds[] = {{0, "TSONLY"}, {1, "TS+ADDR"}, {3, "PRESPEC"}};
    const uint32_t kind = list.u8(3) & 0xf;
    const uint32_t unrecorded = list.u8(3) >> 4;
    const uint32_t entry_size = kind == 0 ? 4 : 8;
    out(" TS{", name_of(kinds, kind));
    uint32_t at = 4;
    for (; list.has(at + entry_size); at += entry_size) {
        out(next_entry(list) == at ? " ^ " : " ", list.u32(at + entry_size - 4), '@');
        if (kind != 0) out(list.read<Ipv4Address>(at));
    }
    if (next_entry(list) == at) out(" ^ ");
    if (unrecorded) out(" [", unrecorded, " hops not recorded]");
    out(unrecorded ? "} " : "}");
}

void print_options(Text& out, Slice options) {
    for (std::string_view separator; options.length() > 0; separator = ",") {
        const uint8_t kind = options.u8(0);
        out(separator);
        print_name(out, option_names, kind, "unknown ");
        if (kind == ip_option::end) return;
        const uint32_t size = kind == ip_option::nop ? 1 : options.u8(1);
        if ((size < 2 && kind != ip_option::nop) || size > options.length()) return out(" [bad length ", size, ']');

        const Slice body = options.first(size);
        switch (kind) {
        case ip_option::record_route:
        case ip_option::loose_route:
        case ip_option::strict_route: print_route(out, body); break;
        case ip_option::timestamp: print_timestamps(out, body); break;
        case ip_option::router_alert:
            if (body.u16(2) != 0) out(" value ", body.u16(2));
            break;
        default: break;
        }
        options = options.from(size);
    }
}

/// The last hop of a source route, if there is one.
Ipv4Address final_destination(Slice options, Ipv4Address destination) {
    while (options.has(1) && options.u8(0) != ip_option::end) {
        const uint8_t kind = options.u8(0);
        const uint32_t size = kind == ip_option::nop ? 1 : std::max<uint32_t>(options.u8(1), 2);
        if ((kind == ip_option::loose_route || kind == ip_option::strict_route) && size >= 7)
            return options.read<Ipv4Address>(size - 4);
        options = options.from(size);
    }
    return destination;
}

void print_details(Text& out, Slice header) {
    constexpr std::string_view congestion[] = {"", ",ECT(1)", ",ECT(0)", ",CE"};
    out("(tos 0x", Hex{header.u8(1)}, congestion[header.u8(1) & 3]);
    if (header.u8(8) > 0) out(", ttl ", header.u8(8));
    out(", id ", header.u16(4), ", offset ", (header.u16(6) & offset_mask) * 8U, ", flags ");
    print_flags(out, fragment_flags, header.u16(6));
    out(", proto ", name_of(protocol_names, header.u8(9), "unknown"), " (", header.u8(9), "), length ", header.u16(2));
    if (header.length() > ipv4_header_size) {
        out(", options (");
        print_options(out, header.from(ipv4_header_size));
        out(')');
    }
    if (const Checksum sum = check(header, 10); !sum.correct)
        out(", bad cksum ", Hex{sum.found}, " (->", Hex{sum.expected}, ")!");
    out(")\n    ");
}

}  // namespace

void print_ipv4(Decoder& decoder, Slice packet) {
    Text& out = decoder.out;
    if (++decoder.ip_headers > max_ip_headers) return decoder.too_many("IP headers");
    if (!packet.has(1)) return decoder.truncated("ip");
    if (const uint32_t version = packet.u8(0) >> 4; version != 4) {
        out("IP", version, version == 6 ? ", wrong link-layer encapsulation" : "");
        return decoder.invalid();
    }
    if (!decoder.options.link_header) out("IP ");
    if (!packet.has(ipv4_header_size)) return decoder.truncated("ip");

    const uint32_t header_size = (packet.u8(0) & 0xf) * 4;
    if (header_size < ipv4_header_size) return out("bad-hlen ", header_size);
    // Segmentation offload leaves the length zero, for the network card to fill in.
    const uint32_t length = packet.u16(2) != 0 ? packet.u16(2) : packet.length();
    if (length > packet.length()) out("truncated-ip - ", length - packet.length(), " bytes missing! ");
    if (length < header_size) return out("bad-len ", length);

    const Slice header = packet.first(header_size);
    if (!header.is_whole()) return decoder.truncated("ip");
    const auto destination = packet.read<Ipv4Address>(16);
    Envelope<Ipv4Address> envelope{packet.read<Ipv4Address>(12), destination, destination,
                                   (packet.u16(6) & more_fragments) != 0};
    if (decoder.options.verbose) {
        print_details(out, header);
        envelope.final_destination = final_destination(header.from(ipv4_header_size), destination);
    }
    const uint8_t number = packet.u8(9);
    const bool is_later_fragment = packet.u16(6) & offset_mask;
    if (is_later_fragment || !has_ports(number)) print_addresses(out, envelope);
    if (is_later_fragment) return out("ip-proto-", number);
    print_transport(decoder, number, packet.first(length).from(header_size), envelope);
}

}  // namespace weir::print
