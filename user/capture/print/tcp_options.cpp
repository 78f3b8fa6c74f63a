#include "user/capture/print/decoder.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

namespace tcp_option {
constexpr uint8_t end = 0, nop = 1, segment_size = 2, window_scale = 3, sack_permitted = 4, sack = 5, timestamps = 8,
                  md5 = 19, user_timeout = 28, authentication = 29, multipath = 30, fast_open = 34, experiment = 254;
}  // namespace tcp_option

constexpr Name names[] = {
    {tcp_option::nop, "nop"},
    {tcp_option::timestamps, "TS"},
    {tcp_option::segment_size, "mss"},
    {tcp_option::window_scale, "wscale"},
    {tcp_option::sack_permitted, "sackOK"},
    {tcp_option::sack, "sack"},
    {tcp_option::end, "eol"},
    {tcp_option::md5, "md5"},
    {tcp_option::user_timeout, "uto"},
    {tcp_option::authentication, "tcp-ao"},
    {tcp_option::multipath, "mptcp"},
    {tcp_option::fast_open, "tfo"},
    {tcp_option::experiment, "exp"},
};

/// The least size of an option, counting its kind and length.
constexpr uint32_t least_size(uint8_t kind) {
    switch (kind) {
    case tcp_option::window_scale:
    case tcp_option::multipath: return 3;
    case tcp_option::segment_size:
    case tcp_option::user_timeout:
    case tcp_option::authentication:
    case tcp_option::experiment: return 4;
    case tcp_option::timestamps: return 10;
    case tcp_option::md5: return 18;
    default: return 2;
    }
}

void print_sack(Text& out, Slice blocks, uint32_t origin) {
    if (blocks.length() % 8 != 0) return out(" invalid sack");
    out(' ', blocks.length() / 8, ' ');
    for (uint32_t at = 0; blocks.has(at + 8); at += 8)
        out('{', blocks.u32(at) - origin, ':', blocks.u32(at + 4) - origin, '}');
}

void print_cookie(Text& out, Slice cookie) {
    cookie.length() == 0 ? out(" cookiereq") : out(" cookie ", HexBytes{cookie.bytes()});
}

void print_experiment(Text& out, Slice value) {
    constexpr uint16_t fast_open = 0xf989;
    if (value.u16(0) != fast_open) return out('-', Hex{value.u16(0), 4});
    out("-tfo");
    print_cookie(out, value.from(2));
}

void print_value(Decoder& decoder, Slice whole, uint32_t acknowledged) {
    Text& out = decoder.out;
    const uint8_t kind = whole.u8(0);
    const Slice value = whole.from(2);
    switch (kind) {
    case tcp_option::sack: return print_sack(out, value, acknowledged);
    case tcp_option::multipath: return print_multipath_option(decoder, whole);
    case tcp_option::fast_open: out(' '); return print_cookie(out, value);
    case tcp_option::experiment: return print_experiment(out, value);
    case tcp_option::authentication:
        out(" keyid ", value.u8(0), " rnextkeyid ", value.u8(1));
        return value.has(3) ? out(" mac 0x", HexBytes{value.from(2).bytes()}) : void();
    case tcp_option::segment_size: out(' ', value.u16(0)); break;
    case tcp_option::window_scale: out(' ', value.u8(0)); break;
    case tcp_option::timestamps: out(" val ", value.u32(0), " ecr ", value.u32(4)); break;
    case tcp_option::md5: out(' ', HexBytes{value.bytes(0, 16)}); break;
    case tcp_option::user_timeout:
        out(" 0x", Hex{value.u16(0)}, ' ', (value.u16(0) & 0x7fffU) * (value.u16(0) & 0x8000 ? 60 : 1));
        break;
    case tcp_option::sack_permitted: break;
    default: return value.has(1) ? out(" 0x", HexBytes{value.bytes()}) : void();
    }
    if (whole.length() != least_size(kind)) out("[len ", whole.length(), ']');
}

}  // namespace

bool print_tcp_options(Decoder& decoder, Slice options, uint32_t acknowledged) {
    Text& out = decoder.out;
    // Nearly every segment with options has just these (RFC 7323, appendix A).
    constexpr uint32_t padded_timestamps = 0x0101080a;
    if (options.length() == 12 && options.is_whole() && options.u32(0) == padded_timestamps) {
        out(", options [nop,nop,TS val ", options.u32(4), " ecr ", options.u32(8), ']');
        return true;
    }

    const auto stop_bad = [&] {
        out("[bad opt]]");
        return false;
    };

    out(", options [");
    for (bool first = true; options.length() > 0; first = false) {
        if (!first) out(',');
        const uint8_t kind = options.u8(0);
        const bool has_size = kind != tcp_option::end && kind != tcp_option::nop;
        if (has_size && options.length() < 2) return stop_bad();
        if (!options.has(1 + has_size)) {
            decoder.truncated("tcp");
            return false;
        }
        const uint32_t size = has_size ? options.u8(1) : 1;
        if (has_size && (size < 2 || size > options.length())) return stop_bad();

        print_name(out, names, kind, "unknown-");
        if (kind == tcp_option::end) break;
        if (has_size) {
            if (size < least_size(kind)) return stop_bad();
            if (!options.has(size)) {
                if (kind == tcp_option::sack) print_sack(out, options.first(size).from(2), acknowledged);
                decoder.truncated("tcp");
                out('>');
                return false;
            }
            print_value(decoder, options.first(size), acknowledged);
        }
        options = options.from(size);
    }
    out(']');
    return true;
}

}  // namespace weir::print
