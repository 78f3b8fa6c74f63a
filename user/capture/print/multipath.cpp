// Multipath TCP's option (RFC 8684).
#include "user/capture/print/decoder.hpp"
#include "user/capture/print/names.hpp"

namespace weir::print {
namespace {

constexpr uint8_t capable = 0, data_sequence = 2;
constexpr Name subtypes[] = {{capable, "capable"}, {1, "join"},      {data_sequence, "dss"},
                             {3, "add-addr"},      {4, "rem-addr"},  {5, "prio"},
                             {6, "fail"},          {7, "fast-close"}};

void print_key(Text& out, std::string_view before, uint64_t key) {
    const auto high = static_cast<uint32_t>(key >> 32);
    out(before, "0x");
    if (high) out(Hex{high});
    out(Hex{static_cast<uint32_t>(key), high ? 8U : 1U});
}

void print_capable(Text& out, Slice option) {
    constexpr uint8_t wants_checksums = 0x80;
    out(" v", option.u8(2) & 0xfU, option.u8(3) & wants_checksums ? " csum" : "");
    if (!option.has(12)) return;
    print_key(out, " {", option.u64(4));
    if (option.has(20)) print_key(out, ",", option.u64(12));
    out('}');
}

void print_data_sequence(Decoder& decoder, Slice option) {
    constexpr uint8_t has_ack = 0x01, long_ack = 0x02, has_mapping = 0x04, long_mapping = 0x08, data_fin = 0x10;
    Text& out = decoder.out;
    const uint8_t flags = option.u8(3);
    const uint32_t ack_size = !(flags & has_ack) ? 0 : flags & long_ack ? 8 : 4;
    const uint32_t sequence_size = flags & long_mapping ? 8 : 4;
    const Slice mapping = option.from(4 + ack_size);
    const Slice subflow = mapping.from(sequence_size);
    if (!option.has(4 + ack_size) || (flags & has_mapping && !subflow.has(6))) return decoder.invalid();

    if (flags & data_fin) out(" fin");
    if (flags & has_ack) out(" ack ", flags & long_ack ? option.u64(4) : option.u32(4));
    if (!(flags & has_mapping)) return;
    out(" seq ", flags & long_mapping ? mapping.u64(0) : mapping.u32(0), " subseq ", subflow.u32(0), " len ",
        subflow.u16(4));
    if (subflow.has(8)) out(" csum 0x", Hex{subflow.u16(6)});
}

}  // namespace

void print_multipath_option(Decoder& decoder, Slice option) {
    const uint8_t subtype = option.u8(2) >> 4;
    decoder.out(' ', option.length(), ' ', name_of(subtypes, subtype, "unknown"));
    if (subtype == capable) print_capable(decoder.out, option);
    if (subtype == data_sequence) print_data_sequence(decoder, option);
}

}  // namespace weir::print
