#include "user/object/field.hpp"

#include <arpa/inet.h>
#include <netinet/ether.h>

#include <algorithm>
#include <array>

#include "vm/base/digits.hpp"

namespace weir::object {
namespace {

__extension__ using Window = unsigned __int128;  ///< A 64-bit field can straddle nine bytes.

constexpr std::string_view big_endian_types[] = {"__be16", "__be32", "__be64", "in_addr_t", "in_port_t"};

uint64_t low_bits(uint64_t value, uint32_t bits) { return value & (UINT64_MAX >> (64 - bits)); }
uint64_t reversed(uint64_t value, uint32_t bits) { return swap_bytes(value) >> (64 - bits); }

template <class Byte>
std::span<Byte> window_of(const Field& field, std::span<Byte> whole) {
    return whole.subspan(field.bit_offset / 8, (field.bit_offset % 8 + field.bits() + 7) / 8);
}

Window load_window(Bytes bytes) {
    Window window = 0;
    std::memcpy(&window, bytes.data(), bytes.size());
    return window;
}

std::optional<uint8_t> hex_byte(std::string_view text) {
    return text.size() >= 2 ? whole_number<uint8_t>(text.substr(0, 2), 16) : std::nullopt;
}

}  // namespace

bool Field::is_big_endian() const {
    if (bit_size != 0) return false;
    for (TypeId alias = id; types[alias].kind == BtfType::Kind::alias; alias = types[alias].target)
        if (std::ranges::find(big_endian_types, types[alias].name) != std::end(big_endian_types)) return true;
    return false;
}

bool Field::is_string() const {
    return type().kind == BtfType::Kind::array && element(0).type().name == "char" && element(0).type().size == 1;
}

uint64_t Field::read(Bytes whole) const {
    uint64_t value = low_bits(load_window(window_of(*this, whole)) >> bit_offset % 8, bits());
    if (is_big_endian()) value = reversed(value, bits());
    const unsigned spare = 64 - bits();
    return type().is_signed ? static_cast<int64_t>(value << spare) >> spare : value;
}

void Field::write(std::span<uint8_t> whole, uint64_t value) const {
    value = low_bits(is_big_endian() ? reversed(value, bits()) : value, bits());
    const std::span bytes = window_of(*this, whole);
    const Window mask = Window{low_bits(UINT64_MAX, bits())} << bit_offset % 8;
    const Window window = (load_window(bytes) & ~mask) | Window{value} << bit_offset % 8;
    std::memcpy(bytes.data(), &window, bytes.size());
}

std::string_view Field::name_of(uint64_t value) const {
    if (type().kind == BtfType::Kind::boolean && value <= 1) return value != 0 ? "true" : "false";
    const auto found = std::ranges::find(type().members, value, &Member::value);
    return found == type().members.end() ? "" : found->name;
}

std::string to_hex(Bytes bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const uint8_t byte : bytes) text += {digits[byte >> 4], digits[byte & 15]};
    return text;
}

std::optional<std::vector<uint8_t>> from_hex(std::string_view text) {
    std::vector<uint8_t> bytes;
    for (; !text.empty(); text.remove_prefix(2)) {
        const auto byte = hex_byte(text);
        if (!byte) return std::nullopt;
        bytes.push_back(*byte);
    }
    return bytes;
}

std::string escape(Bytes bytes) {
    while (!bytes.empty() && bytes.back() == 0) bytes = bytes.first(bytes.size() - 1);
    std::string text;
    for (const uint8_t& byte : bytes) {
        if (byte == '\\')
            text += "\\\\";
        else if (byte < ' ' || byte > '~')
            text += "\\x" + to_hex({&byte, 1});
        else
            text += static_cast<char>(byte);
    }
    return text;
}

std::optional<std::vector<uint8_t>> unescape(std::string_view text) {
    std::vector<uint8_t> bytes;
    while (!text.empty()) {
        const auto escaped = text.starts_with("\\x") ? hex_byte(text.substr(2)) : std::nullopt;
        const bool is_backslash = text.starts_with("\\\\");
        if (text[0] == '\\' && !escaped && !is_backslash) return std::nullopt;
        bytes.push_back(escaped.value_or(text[0]));
        text.remove_prefix(escaped ? 4 : is_backslash ? 2 : 1);
    }
    return bytes;
}

std::string address_text(Bytes bytes) {
    if (bytes.size() == ETH_ALEN) {
        std::string text;
        for (const uint8_t& byte : bytes) text += (text.empty() ? "" : ":") + to_hex({&byte, 1});
        return text;
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

std::optional<std::vector<uint8_t>> parse_address(const std::string& text, size_t size) {
    if (!is_address_size(size)) return std::nullopt;
    std::vector<uint8_t> bytes(size);
    bool is_sound = false;
    if (size == ETH_ALEN)
        is_sound = text.size() <= 17 && ether_aton_r(text.c_str(), reinterpret_cast<ether_addr*>(bytes.data()));
    else if (size == sizeof(in_addr))
        is_sound = inet_pton(AF_INET, text.c_str(), bytes.data()) == 1;
    else
        is_sound =
            inet_pton(AF_INET6,
                      (text.find(':') == text.npos && text.find('.') != text.npos ? "::ffff:" + text : text).c_str(),
                      bytes.data()) == 1;
    return is_sound ? std::optional(bytes) : std::nullopt;
}

}  // namespace weir::object
