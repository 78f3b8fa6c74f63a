#include "user/capture/print/printer.hpp"

#include "user/capture/origin.hpp"
#include "user/capture/print/clock.hpp"
#include "user/capture/print/decoder.hpp"
#include "user/capture/print/dump.hpp"

namespace weir {
namespace {

void print_number(print::Text& out, uint64_t number) {
    for (uint64_t power = 10'000; power > std::max<uint64_t>(number, 1); power /= 10) out(' ');
    out(number, "  ");
}

void print_invalid(print::Text& out, const Record& record) {
    out("[Invalid header: ");
    if (record.bytes.empty()) out("caplen==0", record.length == 0 ? ", " : "");
    if (record.length == 0) {
        out("len==0");
    } else if (!record.bytes.empty()) {
        out("len(", record.length, ") < caplen(", record.bytes.size(), ')');
    }
    out("]\n");
}

/// One of -X, -x and -A applies, in that order. Given twice, it includes the link's header.
void dump(print::Text& out, const PrintOptions& options, print::Slice frame, uint32_t link_header) {
    const auto bytes = [&](int flag_count) { return frame.from(flag_count > 1 ? 0 : link_header).bytes(); };
    if (options.hex_and_ascii) return print::dump_hex_and_ascii(out, bytes(options.hex_and_ascii));
    if (options.hex) return print::dump_hex(out, bytes(options.hex));
    if (options.ascii) return print::dump_ascii(out, bytes(options.ascii));
}

}  // namespace

struct Printer::State {
    Link link;
    print::Clock clock;
    print::Decoder decoder;
};

Printer::Printer(const Link& link, const PrintOptions& options) : state_(new State{link, {link, options}, {options}}) {}
Printer::~Printer() = default;

void Printer::print(const Record& record, uint64_t number) {
    auto& [link, clock, decoder] = *state_;
    print::Text& out = decoder.out;
    if (decoder.options.number) print_number(out, number);
    if (record.bytes.empty() || record.length < record.bytes.size()) return print_invalid(out, record);
    clock.print(out, record);

    const print::Slice frame(record.bytes, record.length);
    decoder.ip_headers = 0;
    dump(out, decoder.options, frame, print_link(decoder, record.origin ? record.origin->link : link, frame));
    out('\n');
}

std::string_view Printer::text() const { return state_->decoder.out.view(); }
void Printer::clear_text() { state_->decoder.out.shorten_to(0); }

}  // namespace weir
