// The first line of an HTTP/1 request or response, or with -v all its lines of text.
#include "user/capture/print/decoder.hpp"

namespace weir::print {
namespace {

/// From IANA's registry of methods.
constexpr std::string_view methods[] = {
    "GET",
    "POST",
    "HEAD",
    "PUT",
    "DELETE",
    "OPTIONS",
    "CONNECT",
    "PATCH",
    "TRACE",
    "ACL",
    "BASELINE-CONTROL",
    "BIND",
    "CHECKIN",
    "CHECKOUT",
    "COPY",
    "LABEL",
    "LINK",
    "LOCK",
    "MERGE",
    "MKACTIVITY",
    "MKCALENDAR",
    "MKCOL",
    "MKWORKSPACE",
    "MOVE",
    "ORDERPATCH",
    "PROPFIND",
    "PROPPATCH",
    "REBIND",
    "REPORT",
    "SEARCH",
    "UNBIND",
    "UNCHECKOUT",
    "UNLINK",
    "UNLOCK",
    "UPDATE",
    "VERSION-CONTROL",
};

constexpr bool is_text(uint8_t byte) { return is_printable(byte) || byte == '\t'; }
constexpr bool is_blank(char character) { return character == ' ' || character == '\t'; }
constexpr bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// The text at the start of a slice. It holds no control character but tab, and so may be printed as it is.
std::string_view leading_text(Slice slice) {
    const Bytes bytes = slice.bytes();
    const auto end = std::ranges::find_if_not(bytes, [](uint8_t byte) { return is_text(byte); });
    return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(end - bytes.begin())};
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
    text = {std::find_if_not(word.end(), text.end(), is_blank), text.end()};
    return word;
}

bool is_method(std::string_view word) {
    const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; };
    return std::ranges::any_of(methods,
                               [&](std::string_view method) { return std::ranges::equal(word, method, {}, upper); });
}

bool is_status(std::string_view word) { return word.size() == 3 && std::ranges::all_of(word, is_digit); }

/// `ends_word` says whether what follows the text does.
bool starts_message(std::string_view text, bool ends_word) {
    while (!ends_word && !text.empty() && !is_blank(text.back())) text.remove_suffix(1);
    const std::string_view first = take_word(text);
    return !first.empty() && (is_status(take_word(text)) || is_method(first));
}

/// Prints the line that `text` begins and returns its size, or zero if no more are to follow.
uint32_t print_line(Decoder& decoder, Slice rest, std::string_view text, std::string_view before) {
    const uint32_t ending = rest.u8(text.size()) == '\r' ? text.size() + 1 : text.size();
    if (rest.u8(ending) == '\n') {
        decoder.out(before, text);
        return ending + 1;
    }
    if (!rest.has(ending + 1)) {
        if (rest.length() == text.size()) decoder.out(before, text);
        if (rest.length() == text.size() || !rest.is_whole()) decoder.truncated("http");
    }
    return 0;
}

}  // namespace

void print_http(Decoder& decoder, Slice payload) {
    decoder.out(": HTTP");
    const std::string_view text = leading_text(payload);
    const uint8_t after = payload.u8(text.size());
    const bool ends_word = after == '\r' || after == '\n' || text.size() == payload.length();
    if (!starts_message(text, ends_word)) return;
    if (!decoder.options.verbose) {
        print_line(decoder, payload, text, ": ");
        return;
    }
    decoder.out(", length: ", payload.length());
    while (payload.length() > 0) {
        const uint32_t size = print_line(decoder, payload, leading_text(payload), "\n\t");
        if (size == 0) return;
        payload = payload.from(size);
    }
}

}  // namespace weir::print
