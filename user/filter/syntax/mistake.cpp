#include "user/filter/syntax/mistake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace weir::filter {
namespace {

/// Characters on either side of the caret.
constexpr size_t shown_context = 60;

std::string place_of(std::string_view text, size_t offset) {
    if (text.find('\n') == text.npos) return "filter";
    return fmt::format("filter: line {}", 1 + std::ranges::count(text.substr(0, offset), '\n'));
}

std::string with_plain_spaces(std::string_view text) {
    std::string plain(text);
    std::ranges::replace_if(plain, [](unsigned char c) { return std::isspace(c) != 0; }, ' ');
    return printable(plain);
}

size_t columns_in(std::string_view text) {
    return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0) != 0x80; });
}

std::string point_at(std::string_view text, size_t offset, size_t size) {
    std::string_view before = text.substr(0, offset), after = text.substr(offset);
    before.remove_prefix(before.find_last_of("\r\n") + 1);
    after = after.substr(0, after.find_first_of("\r\n"));
    const size_t skipped = before.size() - std::min(before.size(), shown_context);
    const std::string lead = (skipped > 0 ? "..." : "") + with_plain_spaces(before.substr(skipped));
    const size_t width = columns_in(with_plain_spaces(after.substr(0, std::min(size, shown_context))));
    return fmt::format("\n    {}{}{}\n    {:{}}{:~<{}}", lead, with_plain_spaces(after.substr(0, shown_context)),
                       after.size() > shown_context ? "..." : "", "", columns_in(lead), '^', width);
}

}  // namespace

Mistake::Mistake(std::string_view text, std::string_view part, std::string_view cause, std::string_view remedy)
    : Error(place_of(text, part.data() - text.data()), cause, remedy),
      whole_(Error::what() + point_at(text, part.data() - text.data(), part.size())) {}

std::string excerpt(std::string_view text) {
    return with_plain_spaces(text.substr(0, shown_context)) + (text.size() > shown_context ? "..." : "");
}

}  // namespace weir::filter
