#include "user/capture/print/dns_records.hpp"

#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

constexpr uint32_t max_name_size = 255;
constexpr uint32_t max_name_pointers = 127;  ///< One for each label that a name can have.
/// Pointers let six bytes print as a thousand characters, so the length of a line needs a bound of its own.
constexpr uint32_t max_printed = 1024;
constexpr uint32_t question_fields_size = 4, record_fields_size = 10;

namespace record_type {
constexpr uint16_t a = 1, ns = 2, cname = 5, soa = 6, ptr = 12, mx = 15, txt = 16, aaaa = 28, srv = 33, opt = 41;
}  // namespace record_type

constexpr Name record_type_names[] = {
    {record_type::a, "A"},
    {record_type::aaaa, "AAAA"},
    {record_type::cname, "CNAME"},
    {record_type::ptr, "PTR"},
    {record_type::ns, "NS"},
    {record_type::soa, "SOA"},
    {record_type::mx, "MX"},
    {record_type::txt, "TXT"},
    {record_type::srv, "SRV"},
    {record_type::opt, "OPT"},
    {39, "DNAME"},
    {10, "NULL"},
    {13, "HINFO"},
    {17, "RP"},
    {18, "AFSDB"},
    {24, "SIG"},
    {25, "KEY"},
    {29, "LOC"},
    {35, "NAPTR"},
    {37, "CERT"},
    {43, "DS"},
    {44, "SSHFP"},
    {45, "IPSECKEY"},
    {46, "RRSIG"},
    {47, "NSEC"},
    {48, "DNSKEY"},
    {50, "NSEC3"},
    {51, "NSEC3PARAM"},
    {99, "SPF"},
    {249, "TKEY"},
    {250, "TSIG"},
    {251, "IXFR"},
    {252, "AXFR"},
    {255, "ANY"},
    {256, "URI"},
};

constexpr bool is_pointer(uint8_t label_size) { return label_size >= 0xc0; }
constexpr bool is_label(uint8_t label_size) { return label_size < 0x40; }

void print_type(Text& out, uint16_t value) {
    out(' ');
    print_name(out, record_type_names, value, "Type");
}

/// Seconds as years, weeks, days, hours, minutes and seconds.
void print_duration(Text& out, uint32_t seconds) {
    constexpr std::pair<uint32_t, char> units[] = {{365 * 86400, 'y'}, {7 * 86400, 'w'}, {86400, 'd'},
                                                   {3600, 'h'},        {60, 'm'},        {1, 's'}};
    if (seconds == 0) out("0s");
    for (const auto& [size, letter] : units) {
        if (seconds >= size) out(seconds / size, letter);
        seconds %= size;
    }
}

void print_edns_option(Text& out, uint16_t code, Slice value) {
    constexpr uint16_t client_subnet = 8, cookie = 10, padding = 12;
    static constexpr Name names[] = {{3, "NSID"}, {client_subnet, "ECS"}, {cookie, "COOKIE"}, {padding, "PADDING"}};
    print_name(out, names, code, "Opt");
    if (value.length() == 0) return;
    if (code == padding) return out(" (", value.length(), ')');
    if (code == cookie && value.length() > 8)
        return out(' ', HexBytes{value.bytes(0, 8)}, ' ', HexBytes{value.from(8).bytes()});
    if (code != client_subnet) return out(' ', HexBytes{value.bytes()});

    Ipv6Address address{};
    std::ranges::copy(value.bytes(4, sizeof address), address.bytes.begin());
    value.u16(0) == 1 ? out(' ', load<Ipv4Address>(address.bytes.data())) : out(' ', address);
    out('/', value.u8(2), '/', value.u8(3));
}

}  // namespace

bool DnsRecords::skip_name() {
    while (message_.has(at_ + 1)) {
        const uint8_t size = message_.u8(at_);
        at_ += is_pointer(size) ? 2 : 1 + size;
        if (size == 0 || !is_label(size)) return size == 0 || is_pointer(size);
    }
    return false;
}

bool DnsRecords::print_name() {
    const auto fail = [&](std::string_view why) {
        out_(why);
        return false;
    };
    uint32_t at = at_, earliest = at_, name_size = 0, pointers = 0;
    for (uint8_t size = 0; (size = message_.u8(at)) != 0;) {
        if (is_pointer(size)) {
            if (!message_.has(at + 2)) return false;
            if (pointers == 0) at_ = at + 2;
            at = message_.u16(at) & 0x3fff;
            // Each pointer must lead further back than the last, so there can be no loop.
            if (at >= earliest || ++pointers > max_name_pointers) return fail("<BAD PTR>");
            earliest = at;
            continue;
        }
        if (!is_label(size)) return fail("<BAD LABEL TYPE>");
        name_size += 1 + size;
        if (name_size > max_name_size) return fail("<DOMAIN NAME TOO LONG>");
        out_(Escaped{message_.bytes(at + 1, size)});
        at += 1 + size;
        if (!message_.has(at)) return false;
        out_('.');
    }
    if (!message_.has(at + 1)) return false;
    if (name_size == 0) out_('.');
    if (pointers == 0) at_ = at + 1;
    return true;
}

bool DnsRecords::print_class(uint16_t value) {
    constexpr uint16_t internet = 1, multicast_flag = 0x8000;
    static constexpr Name names[] = {{3, "CHAOS"}, {4, "HS"}, {255, "ANY"}};
    const bool flagged = kind_ == DnsKind::multicast && value & multicast_flag;
    if (flagged) value -= multicast_flag;
    if (value != internet) {
        out_(' ');
        print::print_name(out_, names, value, "(Class ", ")");
    }
    return flagged;
}

bool DnsRecords::skip_question() {
    if (!skip_name()) return false;
    at_ += question_fields_size;
    return true;
}

bool DnsRecords::print_question() {
    const uint32_t name = at_;
    if (++printed_ > max_printed || !skip_question() || !message_.has(at_)) return false;
    print_type(out_, message_.u16(at_ - 4));
    const bool wants_unicast = print_class(message_.u16(at_ - 2));
    if (kind_ == DnsKind::multicast) out_(wants_unicast ? " (QU)" : " (QM)");
    out_("? ");
    const uint32_t end = std::exchange(at_, name);
    const bool printed = print_name();
    at_ = end;
    return printed;
}

bool DnsRecords::print_record() {
    if (++printed_ > max_printed) return false;
    if (verbose_) out_(' ');
    if (!(verbose_ ? print_name() : skip_name() || at_end())) return false;
    const Slice fields = message_.from(at_);
    at_ += record_fields_size;
    if (!fields.has(record_fields_size)) return true;  // tcpdump marks the cut only if another record should follow.
    const uint16_t kind = fields.u16(0);
    if (kind != record_type::opt && print_class(fields.u16(2))) out_(" (Cache flush)");
    if (kind != record_type::opt && verbose_ > 2) {
        out_(" [");
        print_duration(out_, fields.u32(4));
        out_(']');
    }
    print_type(out_, kind);

    const Slice data = fields.from(record_fields_size).first(fields.u16(8));
    if (!data.is_whole()) return false;
    const uint32_t end = at_ + data.length();
    const bool printed =
        kind == record_type::opt ? print_edns(fields.u16(2), fields.u32(4), data) : print_data(kind, data);
    at_ = end;
    return printed;
}

bool DnsRecords::print_data(uint16_t kind, Slice data) {
    const auto print_name_after = [&](uint32_t skipped) {
        at_ += skipped;
        out_(' ');
        return print_name();
    };
    switch (kind) {
    case record_type::a:
        if (!data.has(sizeof(Ipv4Address))) return false;
        out_(' ', data.read<Ipv4Address>(0));
        return true;
    case record_type::aaaa:
        if (!data.has(sizeof(Ipv6Address))) return false;
        out_(' ', data.read<Ipv6Address>(0));
        return true;
    case record_type::ns:
    case record_type::cname:
    case record_type::ptr: return print_name_after(0);
    case record_type::mx:
        if (!print_name_after(2)) return false;
        out_(' ', data.u16(0));
        return true;
    case record_type::srv:
        if (!print_name_after(6)) return false;
        out_(':', data.u16(4), ' ', data.u16(0), ' ', data.u16(2));
        return true;
    case record_type::soa:
        if (!verbose_) return true;
        if (!print_name_after(0)) return false;  // The primary server, then the mailbox.
        if (!print_name_after(0) || !message_.has(at_ + 20)) return false;
        for (uint32_t field = 0; field < 20; field += 4) out_(' ', message_.u32(at_ + field));
        return true;
    case record_type::txt: return print_texts(data);
    default: return true;
    }
}

bool DnsRecords::print_texts(Slice data) {
    for (; data.length() > 0; data = data.from(1 + data.u8(0))) {
        if (!data.has(1 + data.u8(0))) return false;
        out_(" \"", Escaped{data.bytes(1, data.u8(0))}, '"');
    }
    return true;
}

bool DnsRecords::print_edns(uint16_t udp_size, uint32_t flags, Slice options) {
    constexpr uint32_t dnssec_ok = 0x8000;
    out_(" UDPsize=", udp_size, flags & dnssec_ok ? " DO" : "");
    if (options.length() == 0) return true;
    for (std::string_view before = " ["; options.length() > 0; before = ",") {
        const uint32_t size = 4 + options.u16(2);
        if (!options.has(size)) return false;
        out_(before);
        print_edns_option(out_, options.u16(0), options.first(size).from(4));
        options = options.from(size);
    }
    out_(']');
    return true;
}

uint32_t DnsRecords::extended_response_code() {
    const uint32_t before_additional = message_.u16(6) + message_.u16(8);
    const uint32_t additional = message_.u16(10);
    if (additional == 0) return 0;
    for (uint32_t i = 0; i < message_.u16(4); ++i)
        if (!skip_question()) return 0;
    for (uint32_t i = 0; i < before_additional + additional && skip_name(); ++i) {
        if (i >= before_additional && message_.u16(at_) == record_type::opt) return message_.u8(at_ + 4) << 4;
        at_ += record_fields_size + message_.u16(at_ + 8);
    }
    return 0;
}

}  // namespace weir::print
