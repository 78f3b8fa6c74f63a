// IPv6 and its extension headers (RFC 8200).
#include "user/capture/print/ip.hpp"

namespace weir::print {
namespace {

constexpr int max_extension_headers = 16;

using Envelope6 = Envelope<Ipv6Address>;

/// Whether the next header is to be decoded too.
enum class Then : bool { stop, go_on };

Then stop_truncated(Decoder& decoder, std::string_view header) {
    decoder.truncated(header);
    return Then::stop;
}

void print_option(Text& out, Slice option) {
    constexpr uint8_t pad_n = 1, router_alert = 5, jumbo = 0xc2;
    const uint8_t type = option.u8(0);
    const uint8_t size = option.u8(1);
    if (type == pad_n) return out("(padn)");
    if (type == router_alert && size == 2) return out("(rtalert: 0x", Hex{option.u16(2), 4}, ") ");
    if (type == jumbo && size == 4) return out("(jumbo: ", option.u32(2), ") ");
    out("(opt_type 0x", Hex{type, 2}, ": len=", size, ')');
}

Then print_options(Decoder& decoder, Slice header, std::string_view label, std::string_view name) {
    constexpr uint8_t pad_1 = 0;
    if (!header.is_whole()) return stop_truncated(decoder, name);
    decoder.out(label);
    if (!decoder.options.verbose) return Then::go_on;
    for (Slice options = header.from(2); options.length() > 0;) {
        const uint32_t size = options.u8(0) == pad_1 ? 1 : options.u8(1) + 2;
        if (!options.has(size)) return stop_truncated(decoder, name);
        size == 1 ? decoder.out("(pad1)") : print_option(decoder.out, options);
        options = options.from(size);
    }
    decoder.out(' ');
    return Then::go_on;
}

Then print_routing(Decoder& decoder, Slice header, Envelope6& envelope) {
    constexpr uint8_t source_route = 0, mobility = 2, segment_routing = 4;
    Text& out = decoder.out;
    if (!header.is_whole()) return stop_truncated(decoder, "rt6");
    const uint8_t type = header.u8(2);
    const bool verbose = decoder.options.verbose;
    out("RT6 (len=", header.u8(1), ", type=", type, type == source_route ? " [Deprecated]" : "",
        ", segleft=", header.u8(3));
    if (type == segment_routing) {
        out(", last-entry=", header.u8(4));
        if (header.u8(5) || verbose) out(", flags=0x", Hex{header.u8(5)});
        out(", tag=", Hex{header.u16(6)});
    } else if (type == source_route || type == mobility) {
        if (header.u32(4) || verbose) out(", rsv=0x", Hex{header.u32(4)});
    } else {
        out(") ");
        return Then::go_on;
    }
    for (uint32_t i = 0, at = 8; header.has(at + sizeof(Ipv6Address)); ++i, at += sizeof(Ipv6Address)) {
        const auto hop = header.read<Ipv6Address>(at);
        out(", [", i, ']', hop);
        // Segments are listed last first (RFC 8754). With none left, the packet is already addressed to the last.
        if (header.u8(3) > 0 && (type != segment_routing || i == 0)) envelope.final_destination = hop;
    }
    out(") ");
    return Then::go_on;
}

Then print_fragment(Decoder& decoder, Slice header, uint32_t data_length, Envelope6& envelope) {
    if (!header.is_whole()) return stop_truncated(decoder, "frag6");
    const uint32_t offset = header.u16(2) & 0xfff8;
    decoder.out("frag (");
    if (decoder.options.verbose) decoder.out("0x", Hex{header.u32(4), 8}, ':');
    decoder.out(offset, '|', data_length, offset == 0 ? ") " : ")");
    envelope.fragmented = true;
    return offset == 0 ? Then::go_on : Then::stop;
}

/// Prints the extension header at the start of `payload`, and takes it off.
Then print_extension(Decoder& decoder, uint8_t number, Slice& payload, Envelope6& envelope) {
    const Slice header = payload.first(extension_size(number, payload));
    payload = payload.from(header.length());
    switch (number) {
    case protocol::fragment: return print_fragment(decoder, header, payload.length(), envelope);
    case protocol::routing: return print_routing(decoder, header, envelope);
    case protocol::hop_by_hop: return print_options(decoder, header, "HBH ", "hbhopt");
    default: return print_options(decoder, header, "DSTOPT ", "dstopt");
    }
}

void print_ipv6_details(Text& out, Slice header) {
    const uint32_t traffic_class = header.u32(0) >> 20 & 0xff;
    const uint32_t flow = header.u32(0) & 0xfffff;
    out('(');
    if (traffic_class) out("class 0x", Hex{traffic_class, 2}, ", ");
    if (flow) out("flowlabel 0x", Hex{flow, 5}, ", ");
    out("hlim ", header.u8(7), ", next-header ", name_of(protocol_names, header.u8(6), "unknown"), " (", header.u8(6),
        ") payload length: ", header.u16(4), ") ");
}

}  // namespace

void print_ipv6(Decoder& decoder, Slice packet) {
    Text& out = decoder.out;
    if (++decoder.ip_headers > max_ip_headers) return decoder.too_many("IP headers");
    if (!packet.has(ipv6_header_size)) return decoder.truncated("ip6");
    if (!decoder.options.link_header) out("IP6 ");
    if (const uint32_t version = packet.u8(0) >> 4; version != 6) return out("version error: ", version, " != 6");

    uint8_t number = packet.u8(6);
    Slice payload = packet.from(ipv6_header_size);
    const uint32_t length = packet.u16(4);
    if (length > payload.length()) out("truncated-ip6 - ", length - payload.length(), " bytes missing!");
    // The length is zero in a jumbogram and under segmentation offload, where the frame's own is right.
    if (length != 0 || number == protocol::none) payload = payload.first(length);
    if (decoder.options.verbose) print_ipv6_details(out, packet);

    const auto destination = packet.read<Ipv6Address>(24);
    Envelope6 envelope{packet.read<Ipv6Address>(8), destination, destination};
    if (!has_ports(number)) print_addresses(out, envelope);
    for (int count = 0; is_extension(number); ++count) {
        if (count == max_extension_headers) return decoder.too_many("extension headers");
        const uint8_t next = payload.u8(0);
        if (print_extension(decoder, number, payload, envelope) == Then::stop) return;
        number = next;
    }
    print_transport(decoder, number, payload, envelope);
}

}  // namespace weir::print
