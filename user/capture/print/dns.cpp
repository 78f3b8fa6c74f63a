// A DNS message's header, and which of its sections are shown (RFC 1035; RFC 6762 for multicast).
#include "user/capture/print/dns_records.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

namespace flag {
constexpr uint16_t response = 0x8000, authoritative = 0x0400, truncated = 0x0200, recursion_desired = 0x0100,
                   recursion_available = 0x0080, authentic = 0x0020, checking_disabled = 0x0010;
constexpr uint16_t unusual_in_query = 0x06cf;
}  // namespace flag

constexpr Name operations[] = {{1, " inv_q"}, {2, " stat"}, {4, " notify"}, {5, " update"}};
constexpr Name response_codes[] = {
    {0, ""},          {1, " FormErr"},  {2, " ServFail"},   {3, " NXDomain"}, {4, " NotImp"},
    {5, " Refused"},  {6, " YXDomain"}, {7, " YXRRSet"},    {8, " NXRRSet"},  {9, " NotAuth"},
    {10, " NotZone"}, {16, " BadVers"}, {23, " BadCookie"},
};

struct Header {
    uint16_t id, flags, questions, answers, authorities, additionals;

    explicit Header(Slice message)
        : id(message.u16(0)),
          flags(message.u16(2)),
          questions(message.u16(4)),
          answers(message.u16(6)),
          authorities(message.u16(8)),
          additionals(message.u16(10)) {}
};

bool print_section(Text& out, DnsRecords& records, std::string_view label, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) {
        if (i > 0 && records.at_end()) return false;
        i == 0 ? out(label) : out(',');
        if (!records.print_record()) return false;
    }
    return true;
}

bool print_later_sections(Text& out, DnsRecords& records, const Header& header) {
    return print_section(out, records, " ns:", header.authorities) &&
           print_section(out, records, " ar:", header.additionals);
}

bool print_query(Decoder& decoder, DnsRecords records, const Header& header) {
    Text& out = decoder.out;
    if (header.flags & flag::recursion_desired) out('+');
    if (header.flags & flag::checking_disabled) out('%');
    if (header.flags & flag::unusual_in_query) out(" [b2&3=0x", Hex{header.flags}, ']');
    if (header.answers) out(" [", header.answers, "a]");
    if (header.questions != 1) out(" [", header.questions, "q]");
    if (header.authorities) out(" [", header.authorities, "n]");
    if (header.additionals) out(" [", header.additionals, "au]");
    for (uint32_t i = 0; i < header.questions; ++i)
        if (!records.print_question()) return false;
    return decoder.options.verbose < 2 ||
           (print_section(out, records, "", header.answers) && print_later_sections(out, records, header));
}

bool print_response(Decoder& decoder, DnsRecords records, const Header& header) {
    Text& out = decoder.out;
    const bool shows_all = decoder.options.verbose > 1;
    print_name(out, response_codes, DnsRecords(records).extended_response_code() | (header.flags & 0xf), " Resp");
    if (header.flags & flag::authoritative) out('*');
    if (!(header.flags & flag::recursion_available)) out('-');
    if (header.flags & flag::truncated) out('|');
    if (header.flags & flag::authentic) out('$');
    if (header.questions != 1) out(" [", header.questions, "q]");
    for (uint32_t i = 0; i < header.questions; ++i) {
        if (i > 0) out(',');
        if (shows_all) out(" q:");
        if (!(shows_all ? records.print_question() : records.skip_question())) return false;
    }
    out(' ', header.answers, '/', header.authorities, '/', header.additionals);
    return print_section(out, records, "", header.answers) &&
           (!shows_all || print_later_sections(out, records, header));
}

}  // namespace

void print_dns(Decoder& decoder, Slice message, DnsKind kind) {
    Text& out = decoder.out;
    if (message.length() < DnsRecords::header_size) {
        out("domain [length ", message.length(), " < 12]");
        return decoder.invalid();
    }
    if (!message.has(DnsRecords::header_size)) return decoder.truncated("domain");
    const Header header(message);
    out(header.id);
    if (const uint32_t operation = header.flags >> 11 & 0xf) print_name(out, operations, operation, " op");
    const auto print_rest = header.flags & flag::response ? print_response : print_query;
    if (!print_rest(decoder, {decoder, message, kind}, header)) return decoder.truncated("domain");
    out(" (", message.length(), ')');
}

void print_dns_over_tcp(Decoder& decoder, Slice payload) {
    Text& out = decoder.out;
    const Slice message = payload.from(2);
    if (payload.length() < 2) {
        out(" [DNS over TCP: length ", payload.length(), " < 2]");
        return decoder.invalid();
    }
    if (!payload.has(2)) return decoder.truncated("domain");
    if (payload.u16(0) != message.length()) {
        out(" [prefix length(", payload.u16(0), ") != length(", message.length(), ")]");
        return decoder.invalid();
    }
    out(' ');
    print_dns(decoder, message, DnsKind::unicast);
}

}  // namespace weir::print
