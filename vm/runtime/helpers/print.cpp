#include "vm/runtime/helpers/print.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>

namespace weir::helpers {
namespace {

constexpr size_t max_text = 1023;

/// Removes from the front of `text`, and returns, up to `most` characters that are among `wanted`.
std::string_view take(std::string_view& text, std::string_view wanted, size_t most = std::string_view::npos) {
    const std::string_view taken = text.substr(0, std::min(text.find_first_not_of(wanted), most));
    text.remove_prefix(taken.size());
    return taken;
}

std::string string_at(uint64_t address, const ByteReader& read) {
    std::string text;
    for (uint8_t byte; text.size() < max_text && (byte = read(address + text.size())) != 0;)
        text += static_cast<char>(byte);
    return text;
}

/// `form` is what follows "%p". With a small "i", IPv4's numbers have three digits and IPv6 has no colons.
std::string ip_address_at(uint64_t address, std::string_view form, const ByteReader& read) {
    const bool is_usual = form[0] == 'I';
    std::string text;
    for (unsigned i = 0; form[1] == '4' && i < 4; ++i)
        text += fmt::format("{}{:0{}}", i > 0 ? "." : "", read(address + i), is_usual ? 1 : 3);
    for (unsigned i = 0; form[1] == '6' && i < 16; ++i)
        text += fmt::format("{}{:02x}", is_usual && i > 0 && i % 2 == 0 ? ":" : "", read(address + i));
    return text;
}

template <class Argument>
std::string printed(const std::string& layout, Argument argument) {
    std::array<char, max_text + 1> text{};
    std::snprintf(text.data(), text.size(), layout.c_str(), argument);
    return text.data();
}

/// Consumes one conversion, from just after its percent sign.
std::optional<std::string> convert(std::string_view& format, uint64_t argument, const ByteReader& read) {
    std::string layout = "%";
    layout += take(format, "0+- ");
    layout += take(format, "0123456789", 4);
    if (!take(format, "s", 1).empty()) return printed(layout + 's', string_at(argument, read).c_str());
    if (!take(format, "c", 1).empty()) return printed(layout + 'c', static_cast<int>(argument & 0xff));
    if (!take(format, "p", 1).empty()) {
        std::string form(take(format, "Ii", 1));
        if (form.empty()) return fmt::format("{:016x}", argument);
        if (form += take(format, "46", 1); form.size() != 2) return std::nullopt;
        return printed(layout + 's', ip_address_at(argument, form, read).c_str());
    }
    const bool is_long = !take(format, "l", 2).empty();
    const std::string_view letter = take(format, "diuxX", 1);
    if (letter.empty()) return std::nullopt;
    if (is_long) layout += "ll";
    layout += letter;
    return is_long ? printed<unsigned long long>(layout, argument) : printed<unsigned>(layout, argument);
}

}  // namespace

std::optional<std::string> printk_text(std::string_view format, std::span<const uint64_t> arguments,
                                       const ByteReader& read) {
    const size_t end = format.find('\0');
    if (end == std::string_view::npos) return std::nullopt;
    format = format.substr(0, end);
    if (!std::ranges::all_of(format, [](unsigned char c) { return c < 0x80 && (std::isprint(c) || std::isspace(c)); }))
        return std::nullopt;

    std::string text;
    while (!format.empty()) {
        const char next = format.front();
        format.remove_prefix(1);
        if (next != '%' || !take(format, "%", 1).empty()) {
            text += next;
            continue;
        }
        const auto converted = arguments.empty() ? std::nullopt : convert(format, arguments.front(), read);
        if (!converted) return std::nullopt;
        text += *converted;
        arguments = arguments.subspan(1);
    }
    return text.substr(0, max_text);
}

}  // namespace weir::helpers
