// TCP (RFC 9293).
#include "user/capture/print/checksum.hpp"
#include "user/capture/print/ip.hpp"

namespace weir::print {
namespace {

constexpr uint32_t fixed_header_size = 20;
constexpr uint8_t fin = 0x01, syn = 0x02, rst = 0x04, ack = 0x10, urg = 0x20;

constexpr auto flag_texts = [] {
    constexpr std::string_view letters = "FSRP.UEW";
    std::array<Prepared<16>, 256> table{};
    for (size_t flags = 0; flags < table.size(); ++flags) {
        table[flags].append(flags == 0 ? "Flags [none" : "Flags [");
        for (size_t bit = 0; bit < letters.size(); ++bit)
            if (flags >> bit & 1) table[flags].append(letters.substr(bit, 1));
        table[flags].append("]");
    }
    return table;
}();

/// As in tcpdump, numbers count from the first segment with ACK set, or from the latest with both SYN and ACK.
template <class Address>
Origins origins_of(Decoder& decoder, Slice segment, const Envelope<Address>& envelope) {
    const uint8_t flags = segment.u8(13);
    if (decoder.options.absolute_sequence || !(flags & ack)) return {};
    auto& conversations = [&]() -> auto& {
        if constexpr (is_ipv6<Address>) {
            return decoder.ipv6_conversations;
        } else {
            return decoder.ipv4_conversations;
        }
    }();
    return conversations.origins({envelope.source, segment.u16(0)}, {envelope.destination, segment.u16(2)},
                                 {segment.u32(4), segment.u32(8) - 1}, flags & syn);
}

void print_tcp_checksum(Text& out, Checksum sum) {
    out(", cksum 0x", Hex{sum.found, 4});
    sum.correct ? out(" (correct)") : out(" (incorrect -> 0x", Hex{sum.expected, 4}, ')');
}

void print_numbers(Decoder& decoder, Slice segment, uint32_t payload_length, Origins origins) {
    Text& out = decoder.out;
    const uint8_t flags = segment.u8(13);
    const uint32_t sequence = segment.u32(4) - origins.sequence;
    if (payload_length > 0) {
        out(", seq ", sequence, ':', sequence + payload_length);
    } else if (flags & (syn | fin | rst) || decoder.options.verbose > 1) {
        out(", seq ", sequence);
    }
    if (flags & ack) out(", ack ", segment.u32(8) - origins.acknowledgement);
    out(", win ", segment.u16(14));
    if (flags & urg) out(", urg ", segment.u16(18));
}

/// A reset may say why (RFC 1122, 4.2.2.12).
void print_reset_reason(Text& out, Slice payload) {
    constexpr uint32_t longest = 30;
    out(payload.is_whole() ? " [RST" : " [!RST", payload.length() > longest ? "+ " : " ",
        Escaped{payload.bytes(0, longest)}, ']');
}

void print_payload(Decoder& decoder, Slice segment, Slice payload) {
    if (segment.u8(13) & rst && decoder.options.verbose) return print_reset_reason(decoder.out, payload);
    if (uses_port(segment, port::http) || uses_port(segment, port::other_http)) return print_http(decoder, payload);
    if (uses_port(segment, port::dns)) return print_dns_over_tcp(decoder, payload);
}

}  // namespace

template <class Address>
void print_tcp(Decoder& decoder, Slice segment, const Envelope<Address>& envelope) {
    Text& out = decoder.out;
    if (!print_endpoints(decoder, segment, envelope, "tcp")) return;
    if (!segment.has(fixed_header_size)) return decoder.truncated("tcp");
    const uint32_t header_size = (segment.u8(12) >> 4) * 4;
    const Slice payload = segment.from(header_size);
    if (header_size < fixed_header_size)
        return out(" tcp ", payload.length(), " [bad hdr length ", header_size, " - too short, < 20]");

    decoder.options.quiet ? out("tcp ", payload.length()) : out(flag_texts[segment.u8(13)]);
    if (header_size > segment.length())
        return out(" [bad hdr length ", header_size, " - too long, > ", segment.length(), ']');
    if (decoder.options.quiet) return;

    const Origins origins = origins_of(decoder, segment, envelope);
    if (decoder.options.verbose && !envelope.fragmented && segment.is_whole())
        print_tcp_checksum(out, check(segment, 16, envelope, protocol::tcp));
    print_numbers(decoder, segment, payload.length(), origins.are_new ? Origins{} : origins);
    const Slice options = segment.first(header_size).from(fixed_header_size);
    if (options.length() > 0 && !print_tcp_options(decoder, options, origins.acknowledgement)) return;
    out(", length ", payload.length());
    if (payload.length() > 0) print_payload(decoder, segment, payload);
}

template void print_tcp(Decoder&, Slice, const Envelope<Ipv4Address>&);
template void print_tcp(Decoder&, Slice, const Envelope<Ipv6Address>&);

}  // namespace weir::print
