#include "vm/base/scanner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";  // Listings copied from web pages are full of these.
constexpr size_t longest_quote = 40;

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '.'; }
char lower(char c) { return static_cast<char>(std::tolower(static_cast<unsigned char>(c))); }

bool remove(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
    remove(text, byte_order_mark);
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    remove(text, "\r");
    remove(text, "\n");
    return line;
}

Scanner::Scanner(std::string_view text, std::string_view file) : file_(file), later_lines_(text) {}

bool Scanner::next_line() {
    while (!later_lines_.empty()) {
        ++line_number_;
        rest_ = take_line(later_lines_);
        rest_ = rest_.substr(0, rest_.find("//"));
        if (!at_end() && peek() != '#') return true;
    }
    rest_ = {};
    return false;
}

void Scanner::skip_spaces() {
    while (remove(rest_, " ") || remove(rest_, "\t") || remove(rest_, no_break_space)) {
    }
}

bool Scanner::at_end() {
    skip_spaces();
    return rest_.empty();
}

char Scanner::peek() { return at_end() ? '\0' : lower(rest_.front()); }

bool Scanner::take(std::string_view token) {
    const std::string_view before = rest_;
    for (size_t i = 0; i < token.size(); ++i) {
        if (i == 0 || !in_word(token[i - 1]) || !in_word(token[i])) skip_spaces();
        const bool ends_word = in_word(token[i]) && (i + 1 == token.size() || !in_word(token[i + 1]));
        if (rest_.empty() || lower(rest_[0]) != token[i] || (ends_word && rest_.size() > 1 && in_word(rest_[1]))) {
            rest_ = before;
            return false;
        }
        rest_.remove_prefix(1);
    }
    return true;
}

void Scanner::expect(std::string_view token) {
    if (!take(token)) fail_expecting(fmt::format("'{}'", token));
}

void Scanner::expect_end() {
    if (!at_end()) fail_expecting("the end of the line");
}

std::string Scanner::word() {
    skip_spaces();
    std::string found(rest_.begin(), std::ranges::find_if_not(rest_, in_word));
    rest_.remove_prefix(found.size());
    std::ranges::transform(found, found.begin(), lower);
    return found;
}

uint64_t Scanner::number(unsigned bits) {
    const std::string_view before = rest_;
    const bool negative = !take("+") && take("-");
    const std::string written = word();
    std::string_view digits = written;
    const int base = remove(digits, "0x") ? 16 : 10;
    uint64_t magnitude = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
    if (error == std::errc::invalid_argument || end != digits.end()) {
        rest_ = before;
        fail_expecting("a number");
    }
    const uint64_t sign_bit = uint64_t{1} << (bits - 1);
    if (error != std::errc{} || magnitude > (negative ? sign_bit : 2 * sign_bit - 1))
        fail(fmt::format("{}{} does not fit in {} bits", negative ? "-" : "", written.substr(0, longest_quote), bits));
    return negative ? -magnitude : magnitude;
}

void Scanner::fail(std::string_view cause, std::string_view remedy) const {
    throw Error(fmt::format("{}:{}", file_, line_number_), cause, remedy);
}

void Scanner::fail_expecting(std::string_view what) {
    if (at_end()) fail(fmt::format("expected {}, but the line ends", what));
    fail(fmt::format("expected {}, but found '{}'", what, rest_.substr(0, longest_quote)));
}

std::string_view line_of(std::string_view text, uint32_t number) {
    std::string_view line;
    for (uint32_t i = 0; i < number; ++i) line = take_line(text);
    line = line.substr(0, line.find_last_not_of(" \t") + 1);
    return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

}  // namespace weir
