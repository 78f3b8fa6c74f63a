#include "user/capture/print/dump.hpp"

namespace weir::print {
namespace {

constexpr size_t row_bytes = 16;

/// A row's bytes in pairs, each pair after a space.
struct HexRow {
    Bytes row;
    bool padded;

    static constexpr size_t width = row_bytes / 2 * 5;
    static size_t room() { return width + Hex::room(); }
    char* write(char* start) const {
        std::array<uint8_t, row_bytes> whole{};
        const uint8_t* bytes = row.data();
        if (row.size() < row_bytes) {
            std::ranges::copy(row, whole.begin());
            bytes = whole.data();
        }
        char* to = start;
        for (size_t i = 0; i < row_bytes; i += 4) {
            const uint64_t digits = hex_digits(load_big_endian<uint32_t>(bytes + i));
            to = write_word(to, digits << 8 | ' ', 5);
            to = write_word(to, digits >> 32 << 8 | ' ', 5);
        }
        char* end = start + 2 * row.size() + (row.size() + 1) / 2;
        std::fill(end, to, ' ');
        return padded ? to : end;
    }
};

using Glyphs = std::array<char, 256>;

/// Dots for all but the visible characters and those in `kept`.
constexpr Glyphs glyphs(std::string_view kept) {
    Glyphs table{};
    for (size_t byte = 0; byte < table.size(); ++byte)
        table[byte] = is_printable(byte) && byte != ' ' ? static_cast<char>(byte) : '.';
    for (const unsigned char character : kept) table[character] = static_cast<char>(character);
    return table;
}

struct Shown {
    Bytes bytes;
    const Glyphs& glyph;

    size_t room() const { return bytes.size(); }
    char* write(char* to) const {
        return std::ranges::transform(bytes, to, [&table = glyph](uint8_t byte) { return table[byte]; }).out;
    }
};

Bytes row_at(Bytes bytes, size_t offset) { return bytes.subspan(offset, std::min(row_bytes, bytes.size() - offset)); }

}  // namespace

void dump_hex(Text& out, Bytes bytes, std::string_view indent) {
    for (uint32_t offset = 0; offset < bytes.size(); offset += row_bytes)
        out('\n', indent, "0x", Hex{offset, 4}, ": ", HexRow{row_at(bytes, offset), false});
}

void dump_hex_and_ascii(Text& out, Bytes bytes) {
    static constexpr Glyphs visible = glyphs("");
    for (uint32_t offset = 0; offset < bytes.size(); offset += row_bytes) {
        const Bytes row = row_at(bytes, offset);
        out("\n\t0x", Hex{offset, 4}, ": ", HexRow{row, true}, "  ", Shown{row, visible});
    }
}

void dump_ascii(Text& out, Bytes bytes) {
    static constexpr Glyphs text = glyphs(" \t\n");
    if (!bytes.empty()) out('\n');
    while (!bytes.empty()) {
        const auto* found = static_cast<const uint8_t*>(std::memchr(bytes.data(), '\r', bytes.size()));
        if (!found) return out(Shown{bytes, text});
        const size_t before = found - bytes.data();
        // tcpdump takes a return in either of the last two places for the end of a line.
        const bool ends_line = before + 2 >= bytes.size() || bytes[before + 1] == '\n';
        out(Shown{bytes.first(before + !ends_line), text});
        bytes = bytes.subspan(before + 1);
    }
}

}  // namespace weir::print
