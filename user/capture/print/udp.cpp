// UDP (RFC 768).
#include "user/capture/print/checksum.hpp"
#include "user/capture/print/ip.hpp"

namespace weir::print {

template <class Address>
void print_udp(Decoder& decoder, Slice datagram, const Envelope<Address>& envelope) {
    constexpr uint32_t header_size = 8, checksum_at = 6;
    Text& out = decoder.out;
    if (!print_endpoints(decoder, datagram, envelope, "udp")) return;
    if (datagram.length() < header_size) return out("truncated-udp ", datagram.length());
    if (!datagram.has(header_size)) return decoder.truncated("udp");
    const bool is_jumbogram = datagram.u16(4) == 0 && datagram.length() > UINT16_MAX;
    const uint32_t length = is_jumbogram ? datagram.length() : datagram.u16(4);
    if (length < header_size) return out("truncated-udplength ", length);
    datagram = datagram.first(std::min(length, datagram.length()));

    // The checksum is optional over IPv4, where it takes one more -v to be shown.
    if (decoder.options.verbose > (is_ipv6<Address> ? 0 : 1) && !envelope.fragmented) {
        if (!is_ipv6<Address> && datagram.u16(checksum_at) == 0) {
            out("[no cksum] ");
        } else if (datagram.is_whole()) {
            print_checksum(out, "udp", check(datagram, checksum_at, envelope, protocol::udp));
        }
    }
    const Slice payload = datagram.from(header_size);
    if (!decoder.options.quiet) {
        if (uses_port(datagram, port::dns)) return print_dns(decoder, payload, DnsKind::unicast);
        if (uses_port(datagram, port::multicast_dns)) return print_dns(decoder, payload, DnsKind::multicast);
    }
    if (length > datagram.length() && !envelope.fragmented)
        return out("UDP, bad length ", length - header_size, " > ", payload.length());
    out("UDP, length ", length - header_size);
}

template void print_udp(Decoder&, Slice, const Envelope<Ipv4Address>&);
template void print_udp(Decoder&, Slice, const Envelope<Ipv6Address>&);

}  // namespace weir::print
