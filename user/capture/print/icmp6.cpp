// ICMPv6 (RFC 4443), with multicast listener discovery (RFC 2710 and 3810).
#include "user/capture/print/icmp6.hpp"

#include "user/capture/print/checksum.hpp"
#include "user/capture/print/ip.hpp"

namespace weir::print {
namespace {

using namespace icmp6;

constexpr Name icmp6_type_names[] = {
    {type::echo_request, "echo request"},
    {type::echo_reply, "echo reply"},
    {type::unreachable, "destination unreachable"},
    {type::too_big, "packet too big"},
    {type::time_exceeded, "time exceeded in-transit"},
    {type::parameter_problem, "parameter problem"},
    {type::listener_query, "multicast listener query"},
    {type::listener_report, "multicast listener report"},
    {type::listener_done, "multicast listener done"},
    {type::router_solicitation, "router solicitation"},
    {type::router_advertisement, "router advertisement"},
    {type::neighbour_solicitation, "neighbor solicitation"},
    {type::neighbour_advertisement, "neighbor advertisement"},
    {type::redirect, "redirect"},
    {type::listener_report_v2, "multicast listener report v2"},
};

bool print_unreachable_port(Text& out, Slice quoted) {
    uint8_t number = quoted.u8(6);
    Slice rest = quoted.from(ipv6_header_size);
    while (is_extension(number) && rest.has(2)) {
        const uint32_t size = extension_size(number, rest);
        number = rest.u8(0);
        rest = rest.from(size);
    }
    if (!rest.has(4) || !has_ports(number)) return false;
    out(", ", quoted.read<Ipv6Address>(24), number == protocol::tcp ? " tcp port " : " udp port ", rest.u16(2));
    return true;
}

bool print_unreachable6(Text& out, Slice message) {
    constexpr uint8_t beyond_scope = 2, no_port = 4;
    static constexpr Name reasons[] = {{0, "unreachable route"},
                                       {1, " unreachable prohibited"},
                                       {beyond_scope, "beyond scope"},
                                       {3, "unreachable address"},
                                       {no_port, "unreachable port"}};
    const uint8_t code = message.u8(1);
    const Slice quoted = message.from(icmp6_header_size);
    out(", ");
    print_name(out, reasons, code, "unknown unreach code (", ")");
    if (!quoted.has(ipv6_header_size)) return false;
    if (code == no_port) return print_unreachable_port(out, quoted);
    if (code < no_port) print_address(out, " ", quoted, 24);
    if (code == beyond_scope) print_address(out, ", source address ", quoted, 8);
    return true;
}

bool print_time_exceeded(Text& out, Slice message) {
    const uint8_t code = message.u8(1);
    if (!message.has(icmp6_header_size + ipv6_header_size)) return false;
    if (code == 0) return print_address(out, " for ", message, icmp6_header_size + 24);
    code == 1 ? out(" (reassembly)") : out(", unknown code (", code, ')');
    return true;
}

bool print_parameter_problem(Text& out, Slice message) {
    constexpr std::string_view places[] = {"erroneous", "next header", "option", "incomplete header chain"};
    const uint8_t code = message.u8(1);
    if (!message.has(icmp6_header_size + ipv6_header_size)) return false;
    code < std::size(places) ? out(", ", places[code], " - octet ", message.u32(4)) : out(", code-#", code);
    return true;
}

bool print_listener_v1(Text& out, Slice message) {
    if (!message.has(icmp6_header_size + address_size)) return false;
    out("max resp delay: ", message.u16(4));
    return print_address(out, " addr: ", message, icmp6_header_size);
}

/// With -vv the sources are listed, and otherwise counted.
bool print_sources(Decoder& decoder, Slice sources, uint32_t count) {
    if (decoder.options.verbose < 2) {
        decoder.out(", ", count, " source(s)");
        return true;
    }
    decoder.out(" {");
    for (uint32_t i = 0; i < count; ++i)
        if (!print_address(decoder.out, " ", sources, i * address_size)) return false;
    decoder.out(" }");
    return true;
}

/// RFC 3810, 5.1.3 and 5.1.9: large values are in a floating-point form.
constexpr uint32_t expand(uint32_t code, unsigned mantissa_bits) {
    const uint32_t implied = 1U << mantissa_bits;
    return code < 8 * implied ? code : (code % implied | implied) << ((code >> mantissa_bits & 7) + 3);
}

bool print_listener_query(Decoder& decoder, Slice message) {
    constexpr uint32_t v1_size = 24, v2_size = 28;
    Text& out = decoder.out;
    if (message.length() < v2_size) return message.length() == v1_size && print_listener_v1(out, message);
    out(" v2");
    if (!message.has(v2_size)) return false;
    const bool verbose = decoder.options.verbose;
    if (verbose) out(" [max resp delay=", expand(message.u16(4), 12), ']');
    print_address(out, " [gaddr ", message, icmp6_header_size);
    if (verbose) {
        if (message.u8(24) & 8) out(" sflag");
        if (message.u8(24) & 7) out(" robustness=", message.u8(24) & 7U);
        out(" qqi=", expand(message.u8(25), 4));
    }
    if (message.u16(26) > 0 && !print_sources(decoder, message.from(v2_size), message.u16(26))) return false;
    out(']');
    return true;
}

bool print_listener_report_v2(Decoder& decoder, Slice message) {
    static constexpr Name changes[] = {{1, "is_in"}, {2, "is_ex"}, {3, "to_in"},
                                       {4, "to_ex"}, {5, "allow"}, {6, "block"}};
    Text& out = decoder.out;
    if (!message.has(icmp6_header_size)) return false;
    out(", ", message.u16(6), " group record(s)");
    if (!decoder.options.verbose) return true;
    Slice record = message.from(icmp6_header_size);
    for (uint32_t i = 0; i < message.u16(6); ++i) {
        if (!print_address(out, " [gaddr ", record, 4)) return false;
        out(' ');
        print_name(out, changes, record.u8(0), " [v2-report-#", "]");
        const Slice sources = record.from(4 + address_size);
        if (!print_sources(decoder, sources, record.u16(2))) return false;
        out(']');
        record = sources.from(record.u16(2) * address_size + record.u8(1) * 4);
    }
    return true;
}

bool print_body(Decoder& decoder, Slice message) {
    Text& out = decoder.out;
    switch (message.u8(0)) {
    case type::unreachable: return print_unreachable6(out, message);
    case type::time_exceeded: return print_time_exceeded(out, message);
    case type::parameter_problem: return print_parameter_problem(out, message);
    case type::too_big:
        if (message.has(icmp6_header_size)) out(", mtu ", message.u32(4));
        return message.has(icmp6_header_size);
    case type::echo_request:
    case type::echo_reply:
        if (message.has(icmp6_header_size)) out(", id ", message.u16(4), ", seq ", message.u16(6));
        return message.has(icmp6_header_size);
    case type::listener_query: return print_listener_query(decoder, message);
    case type::listener_report:
    case type::listener_done: return print_listener_v1(out, message);
    case type::listener_report_v2: return print_listener_report_v2(decoder, message);
    default: return !is_discovery(message.u8(0)) || print_discovery(decoder, message);
    }
}

}  // namespace

void print_icmp6(Decoder& decoder, Slice message, const Envelope<Ipv6Address>& envelope) {
    Text& out = decoder.out;
    const bool verbose = decoder.options.verbose;
    if (!message.has(2)) return decoder.truncated("icmp6");
    if (verbose && !envelope.fragmented && message.is_whole())
        print_checksum(out, "icmp6", check(message, 2, envelope, protocol::icmp6));
    out("ICMP6, ");
    print_name(out, icmp6_type_names, message.u8(0), "unknown icmp6 type (", ")");
    if (verbose && is_discovery(message.u8(0))) out(", length ", message.length());
    if (!print_body(decoder, message)) return decoder.truncated("icmp6");
    if (!verbose) out(", length ", message.length());
}

}  // namespace weir::print
