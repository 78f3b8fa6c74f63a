#include "user/capture/print/text.hpp"

#include <charconv>

namespace weir::print {

constexpr std::array<uint32_t, 10'000> four_digits = [] {
    std::array<uint32_t, 10'000> table{};
    for (uint32_t value = 0; value < table.size(); ++value)
        table[value] = 0x30303030 | value / 1000 | value / 100 % 10 << 8 | value / 10 % 10 << 16 | value % 10 << 24;
    return table;
}();

char* LongDecimal::write(char* to) const { return std::to_chars(to, to + room(), value).ptr; }

char* HexBytes::write(char* to) const {
    for (size_t i = 0; i < bytes.size(); ++i) {
        if (separator && i > 0) *to++ = separator;
        to = Hex{bytes[i], 2}.write(to);
    }
    return to;
}

char* Escaped::write(char* to) const {
    for (uint8_t byte : bytes) {
        if (!is_printable(byte)) [[unlikely]] {
            if (byte & 0x80) to = Verbatim{"M-"}.write(to);
            byte &= 0x7f;
            if (!is_printable(byte)) {
                *to++ = '^';
                byte ^= 0x40;
            }
        }
        *to++ = static_cast<char>(byte);
    }
    return to;
}

void Text::grow(size_t room) {
    const size_t used = size();
    const size_t capacity = 2 * (used + room);
    auto larger = std::make_unique_for_overwrite<char[]>(capacity);
    view().copy(larger.get(), used);
    buffer_ = std::move(larger);
    end_ = buffer_.get() + used;
    limit_ = buffer_.get() + capacity;
}

}  // namespace weir::print
