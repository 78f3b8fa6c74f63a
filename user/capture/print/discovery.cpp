// IPv6 neighbour discovery (RFC 4861), with the options of RFC 4191 and 8106.
#include "user/capture/print/dump.hpp"
#include "user/capture/print/icmp6.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print::icmp6 {
namespace {

namespace option {
constexpr uint8_t source_link = 1, target_link = 2, prefix = 3, redirected = 4, mtu = 5, interval = 7, route = 24,
                  dns_servers = 25, dns_search = 31;
}  // namespace option

constexpr Name option_names[] = {
    {option::source_link, "source link-address"},
    {option::target_link, "destination link-address"},
    {option::prefix, "prefix info"},
    {option::redirected, "redirected header"},
    {option::mtu, "mtu"},
    {option::interval, "advertisement interval"},
    {option::route, "route info"},
    {option::dns_servers, "rdnss"},
    {option::dns_search, "dnssl"},
};

std::string_view preference(uint8_t flags) {
    constexpr std::string_view names[] = {"medium", "high", "rsv", "low"};
    return names[flags >> 3 & 3];
}

void print_lifetime(Text& out, std::string_view before, uint32_t seconds) {
    seconds == UINT32_MAX ? out(before, "infinity") : out(before, seconds, 's');
}

void print_prefix(Text& out, Slice prefix) {
    static constexpr Name flags[] = {{0x80, "onlink"}, {0x40, "auto"}, {0x20, "router"}};
    out(prefix.read<Ipv6Address>(16), '/', prefix.u8(2), ", Flags ");
    print_flags(out, flags, prefix.u8(3));
    print_lifetime(out, ", valid time ", prefix.u32(4));
    print_lifetime(out, ", pref. time ", prefix.u32(8));
}

void print_route(Text& out, Slice route) {
    Ipv6Address prefix{};
    std::ranges::copy(route.bytes(8, address_size), prefix.bytes.begin());
    out(' ', prefix, '/', route.u8(2), ", pref=", preference(route.u8(3)));
    print_lifetime(out, ", lifetime=", route.u32(4));
}

void print_dns_servers(Text& out, Slice servers) {
    out(" lifetime ", servers.u32(4), "s,");
    for (uint32_t at = 8; print_address(out, " addr: ", servers, at);) at += address_size;
}

void print_dns_search(Text& out, Slice search) {
    out(" lifetime ", search.u32(4), "s, domain(s):");
    for (uint32_t at = 8; search.u8(at) != 0; ++at) {
        out(' ');
        for (; search.u8(at) != 0; at += 1 + search.u8(at)) out(Escaped{search.bytes(at + 1, search.u8(at))}, '.');
    }
}

/// Returns whether the option is one that is decoded.
bool print_option_value(Text& out, Slice whole) {
    switch (whole.u8(0)) {
    case option::source_link:
    case option::target_link: out(HexBytes{whole.from(2).bytes(), ':'}); return true;
    case option::prefix:
        if (whole.has(32)) print_prefix(out, whole);
        return whole.has(32);
    case option::mtu: out(' ', whole.u32(4)); return true;
    case option::interval: out(' ', whole.u32(4), "ms"); return true;
    case option::route: print_route(out, whole); return true;
    case option::dns_servers: print_dns_servers(out, whole); return true;
    case option::dns_search: print_dns_search(out, whole); return true;
    default: return false;
    }
}

bool print_options(Decoder& decoder, Slice options) {
    Text& out = decoder.out;
    while (options.length() > 0) {
        const Slice whole = options.first(options.u8(1) * 8);
        if (whole.length() == 0 || !whole.is_whole()) return false;
        out("\n\t  ", name_of(option_names, whole.u8(0), "unknown"), " option (", whole.u8(0), "), length ",
            whole.length(), " (", whole.u8(1), "): ");
        const bool decoded = print_option_value(out, whole);
        if (!decoded || decoder.options.verbose > 1)
            dump_hex(out, whole.from(2).bytes(), decoder.options.verbose > 1 ? "\t    " : "\t  ");
        options = options.from(whole.length());
    }
    return true;
}

bool print_router(Text& out, Slice message) {
    static constexpr Name flags[] = {{0x80, "managed"}, {0x40, "other stateful"}, {0x20, "home agent"}};
    if (!message.has(16)) return false;
    out("\n\thop limit ", message.u8(4), ", Flags ");
    print_flags(out, flags, message.u8(5));
    out(", pref ", preference(message.u8(5)), ", router lifetime ", message.u16(6), "s, reachable time ",
        message.u32(8), "ms, retrans timer ", message.u32(12), "ms");
    return true;
}

}  // namespace

bool print_discovery(Decoder& decoder, Slice message) {
    static constexpr Name neighbour_flags[] = {{0x80, "router"}, {0x40, "solicited"}, {0x20, "override"}};
    Text& out = decoder.out;
    const bool verbose = decoder.options.verbose;
    uint32_t options_at = icmp6_header_size + address_size;
    switch (message.u8(0)) {
    case type::router_solicitation: options_at = icmp6_header_size; break;
    case type::router_advertisement:
        if (verbose ? !print_router(out, message) : !message.has(16)) return false;
        options_at = 16;
        break;
    case type::neighbour_solicitation:
        if (!print_address(out, ", who has ", message, icmp6_header_size)) return false;
        break;
    case type::neighbour_advertisement:
        if (!print_address(out, ", tgt is ", message, icmp6_header_size)) return false;
        if (verbose) {
            out(", Flags ");
            print_flags(out, neighbour_flags, message.u8(4));
        }
        break;
    default:
        if (!print_address(out, ", ", message, options_at)) return false;
        print_address(out, " to ", message, icmp6_header_size);
        options_at += address_size;
    }
    return !verbose || print_options(decoder, message.from(options_at));
}

}  // namespace weir::print::icmp6
