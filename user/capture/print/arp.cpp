// ARP (RFC 826) and reverse ARP (RFC 903).
#include "user/capture/print/decoder.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

constexpr uint16_t request = 1, reply = 2, reverse_request = 3, reverse_reply = 4;
constexpr uint16_t ipv4_ethertype = 0x0800;
constexpr Name hardware_types[] = {{1, "Ethernet"}, {6, "TokenRing"}, {32, "InfiniBand"}};

}  // namespace

void print_arp(Decoder& decoder, Slice packet) {
    Text& out = decoder.out;
    const uint32_t hardware_size = packet.u8(4);
    const uint32_t protocol_size = packet.u8(5);
    const uint32_t sender = 8;
    const uint32_t target = sender + hardware_size + protocol_size;
    if (!packet.has(target + hardware_size + protocol_size)) return decoder.truncated("arp");

    if (!decoder.options.link_header) out("ARP, ");
    if (packet.u16(2) != ipv4_ethertype || protocol_size != sizeof(Ipv4Address) || hardware_size == 0)
        return out("protocol 0x", Hex{packet.u16(2), 4}, " (len ", protocol_size, "), length ", packet.length());
    if (decoder.options.verbose) {
        print_name(out, hardware_types, packet.u16(0), "Unknown Hardware (", ")");
        out(" (len ", hardware_size, "), IPv4 (len 4), ");
    }

    const auto hardware = [&](uint32_t party) { return HexBytes{packet.bytes(party, hardware_size), ':'}; };
    const auto address = [&](uint32_t party) { return packet.read<Ipv4Address>(party + hardware_size); };
    switch (const uint16_t operation = packet.u16(6)) {
    case request:
        out("Request who-has ", address(target));
        if (std::ranges::any_of(hardware(target).bytes, std::identity{})) out(" (", hardware(target), ')');
        out(" tell ", address(sender));
        break;
    case reply: out("Reply ", address(sender), " is-at ", hardware(sender)); break;
    case reverse_request: out("Reverse Request who-is ", hardware(target), " tell ", hardware(sender)); break;
    case reverse_reply: out("Reverse Reply ", hardware(target), " at ", address(target)); break;
    default: out("Unknown (", operation, ')');
    }
    out(", length ", packet.length());
}

}  // namespace weir::print
