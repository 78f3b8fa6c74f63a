#include "user/agent/assertions/formula_tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "user/agent/formula.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

bool is_in_formula_word(unsigned char c) { return std::isalnum(c) || c == '_' || c == '.' || c == '[' || c == ']'; }

size_t formula_token_size(std::string_view text) {
    if (text.empty()) return 0;
    if (is_in_formula_word(text[0])) return std::ranges::find_if_not(text, is_in_formula_word) - text.begin();
    for (const std::string_view sign : {"==", "!=", "<=", ">=", "&&", "||"})
        if (text.starts_with(sign)) return sign.size();
    const auto continues_character = [](char c) { return (c & 0xc0) == 0x80; };
    return std::find_if_not(text.begin() + 1, text.end(), continues_character) - text.begin();
}

constexpr std::pair<std::string_view, uint64_t> formula_units[] = {{"", 1},          {"ms", 1},        {"s", 1000},
                                                                   {"m", 60'000},    {"h", 3'600'000}, {"KiB", 1 << 10},
                                                                   {"MiB", 1 << 20}, {"GiB", 1 << 30}};

}  // namespace

FormulaTokens::FormulaTokens(std::string_view text, std::string_view place)
    : place_(place), rest_(text), next_(text.substr(0, 0)) {
    if (text.size() > max_formula_text)
        fail(fmt::format("this formula is over {} characters long", max_formula_text), "divide it into several");
    take();
}

std::string_view FormulaTokens::take() {
    const std::string_view taken = next_;
    taken_end_ = taken.data() + taken.size();
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    next_ = rest_.substr(0, formula_token_size(rest_));
    rest_.remove_prefix(next_.size());
    return taken;
}

bool FormulaTokens::take(std::string_view token) {
    if (next_ != token) return false;
    take();
    return true;
}

void FormulaTokens::expect(std::string_view token) {
    if (!take(token)) fail_expecting(token.empty() ? "its end" : fmt::format("\"{}\"", token));
}

bool FormulaTokens::at_name() const { return !next_.empty() && is_in_formula_word(next_[0]) && !at_number(); }
bool FormulaTokens::at_number() const { return !next_.empty() && std::isdigit(static_cast<unsigned char>(next_[0])); }

uint64_t FormulaTokens::take_number() {
    const std::string_view token = take();
    std::string digits(token);
    std::erase(digits, '_');
    const bool is_hex = digits.starts_with("0x");
    const char* const end = digits.data() + digits.size();
    uint64_t number = 0;
    const auto [rest, error] = std::from_chars(digits.data() + (is_hex ? 2 : 0), end, number, is_hex ? 16 : 10);
    for (const auto& [unit, factor] : formula_units)
        if (error == std::errc() && unit == std::string_view(rest, end) && number <= UINT64_MAX / factor)
            return number * factor;
    fail(fmt::format("{} is not a whole number of at most 64 bits", token),
         "write it as 1_500, 0x10, 250ms, 10s or 4MiB, and scale the other side in place of a fraction");
}

void FormulaTokens::fail(std::string_view cause, std::string_view remedy) const { throw Error(place_, cause, remedy); }

void FormulaTokens::fail_expecting(std::string_view what) const {
    constexpr std::pair<std::string_view, std::string_view> habits[] = {
        {"=", "write =="}, {"&&", "write and"}, {"||", "write or"}, {"!", "write not"}};
    const auto* const habit = std::ranges::find(habits, next_, [](const auto& row) { return row.first; });
    fail(next_.empty() ? fmt::format("this formula ends where it needs {}", what)
                       : fmt::format("this formula has \"{}\" where it needs {}", next_, what),
         habit != std::end(habits) ? habit->second : "");
}

}  // namespace weir::agent
