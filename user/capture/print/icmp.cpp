// ICMP (RFC 792).
#include "user/capture/print/checksum.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

constexpr uint32_t icmp_header_size = 8;

namespace icmp_type {
constexpr uint8_t echo_reply = 0, unreachable = 3, source_quench = 4, redirect = 5, echo_request = 8,
                  time_exceeded = 11, parameter_problem = 12, timestamp_request = 13, mask_reply = 18;
}  // namespace icmp_type

/// The types that are only named.
constexpr Name type_names[] = {
    {icmp_type::source_quench, "source quench"},
    {9, "router advertisement"},
    {10, "router solicitation"},
    {14, "time stamp reply"},
    {15, "information request"},
    {16, "information reply"},
    {17, "address mask request"},
};

constexpr bool quotes_packet(uint8_t kind) {
    return kind == icmp_type::unreachable || kind == icmp_type::source_quench || kind == icmp_type::redirect ||
           kind == icmp_type::time_exceeded || kind == icmp_type::parameter_problem;
}

/// By code: the words before the destination, and after "unreachable".
constexpr std::pair<std::string_view, std::string_view> unreachable_reasons[] = {
    {"net ", ""},
    {"host ", ""},
    {},
    {},
    {"", " - need to frag"},
    {"", " - source route failed"},
    {"net ", " - unknown"},
    {"host ", " - unknown"},
    {"", " - source host isolated"},
    {"net ", " - admin prohibited"},
    {"host ", " - admin prohibited"},
    {"net ", " - tos prohibited"},
    {"host ", " - tos prohibited"},
    {"host ", " - admin prohibited filter"},
    {"host ", " - host precedence violation"},
    {"host ", " - precedence cutoff"},
};

bool print_unreachable(Text& out, Slice message) {
    constexpr uint8_t no_protocol = 2, no_port = 3, needs_fragments = 4;
    const uint8_t code = message.u8(1);
    const Slice quoted = message.from(icmp_header_size);
    if (!quoted.has(ipv4_header_size)) return false;
    const auto destination = quoted.read<Ipv4Address>(16);
    const uint8_t number = quoted.u8(9);

    if (code == no_protocol) {
        out(destination, " protocol ", number, " unreachable");
    } else if (code == no_port) {
        static constexpr Name transports[] = {{protocol::tcp, "tcp"}, {protocol::udp, "udp"}};
        const Slice ports = quoted.from((quoted.u8(0) & 0xf) * 4);
        if (!ports.has(4)) return false;
        out(destination, ' ');
        print_name(out, transports, number, "protocol ");
        out(" port ", ports.u16(2), " unreachable");
    } else if (code < std::size(unreachable_reasons)) {
        out(unreachable_reasons[code].first, destination, " unreachable", unreachable_reasons[code].second);
        if (code == needs_fragments && message.u16(6) != 0) out(" (mtu ", message.u16(6), ')');
    } else {
        out(destination, " unreachable - unknown code #", code);
    }
    return true;
}

bool print_redirect(Text& out, Slice message) {
    const uint8_t code = message.u8(1);
    const auto destination = message.read<Ipv4Address>(icmp_header_size + 16);
    const auto gateway = message.read<Ipv4Address>(4);
    if (code > 3) {
        out("redirect-#", code, ' ', destination, " to ", gateway);
    } else {
        out(code & 2 ? "redirect-tos " : "redirect ", destination, code & 1 ? " to host " : " to net ", gateway);
    }
    return message.has(icmp_header_size + ipv4_header_size);
}

/// Returns false if it needed more than was captured.
bool print_summary(Text& out, Slice message) {
    static constexpr Name expiries[] = {{0, "time exceeded in-transit"}, {1, "ip reassembly time exceeded"}};
    const uint8_t code = message.u8(1);
    switch (const uint8_t kind = message.u8(0)) {
    case icmp_type::echo_request:
    case icmp_type::echo_reply:
        out(kind == icmp_type::echo_reply ? "echo reply" : "echo request", ", id ", message.u16(4), ", seq ",
            message.u16(6));
        return message.has(icmp_header_size);
    case icmp_type::unreachable: return print_unreachable(out, message);
    case icmp_type::redirect: return print_redirect(out, message);
    case icmp_type::time_exceeded:
        print_name(out, expiries, code, "time exceeded-#");
        return message.has(icmp_header_size + ipv4_header_size);
    case icmp_type::parameter_problem:
        code ? out("parameter problem - code ", code) : out("parameter problem - octet ", message.u8(4));
        return message.has(code ? 2 : 5);
    case icmp_type::timestamp_request:
        out("time stamp query id ", message.u16(4), " seq ", message.u16(6));
        return message.has(icmp_header_size);
    case icmp_type::mask_reply: out("address mask is 0x", Hex{message.u32(8), 8}); return message.has(12);
    default: print_name(out, type_names, kind, "type-#"); return message.has(2);
    }
}

}  // namespace

void print_icmp(Decoder& decoder, Slice message, const Envelope<Ipv4Address>& envelope) {
    Text& out = decoder.out;
    const size_t start = out.size();
    out("ICMP ");
    if (!print_summary(out, message)) {
        out.shorten_to(start);
        return decoder.truncated("icmp");
    }
    out(", length ", message.length());
    if (!decoder.options.verbose) return;

    if (const Checksum sum = check(message, 2); message.is_whole() && !envelope.fragmented && !sum.correct)
        out(" (wrong icmp cksum ", Hex{sum.found}, " (->", Hex{sum.expected}, ")!)");
    if (quotes_packet(message.u8(0))) {
        const Slice quoted = message.from(icmp_header_size);
        out("\n\t");
        if (!quoted.has(4)) return decoder.truncated("icmp");
        // Only the start of the packet is quoted, which is no fault in it.
        print_ipv4(decoder, quoted.first(quoted.u16(2)));
    }
}

}  // namespace weir::print
