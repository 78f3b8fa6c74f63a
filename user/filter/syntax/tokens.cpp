#include "user/filter/syntax/tokens.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "user/filter/limits.hpp"
#include "vm/base/digits.hpp"

namespace weir::filter {
namespace {

constexpr std::string_view white_space = " \t\r\n\v\f";

size_t word_size(std::string_view rest, bool in_brackets) {
    const auto is_in_word = [&](unsigned char c) {
        return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || (c == ':' && !in_brackets);
    };
    if (rest[0] == '-' || rest[0] == '_' || rest[0] == '.') return 0;
    const std::string_view word(rest.begin(),
                                std::find_if_not(rest.begin() + (rest[0] == '$'), rest.end(), is_in_word));
    return word.find_last_not_of("-_") + 1;
}

size_t symbol_size(std::string_view rest) {
    for (const std::string_view pair : {"&&", "||", "<<", ">>", "<=", ">=", "==", "!="})
        if (rest.starts_with(pair)) return 2;
    return std::string_view("+-*/%:[]!<>()&|^=").find(rest[0]) != rest.npos;
}

/// A path ends at a space or a parenthesis, unless it is in double quotes.
size_t list_size(std::string_view rest) {
    return rest.starts_with("@\"") ? rest.find('"', 2) + 1 : std::min(rest.find_first_of(" \t\r\n()"), rest.size());
}

}  // namespace

std::optional<uint32_t> Token::number() const {
    if (is(Keyword::Role::constant)) return keyword->number;
    if (kind != Kind::word) return std::nullopt;
    if (text.starts_with("0x") || text.starts_with("0X")) return whole_number(text.substr(2), 16);
    return whole_number(text, text[0] == '0' ? 8 : 10);
}

Tokens::Tokens(std::string_view text) : text_(text) {
    if (text.size() > max_text_size)
        throw Error("filter",
                    fmt::format("the expression has {} bytes, and the limit is {}", text.size(), max_text_size),
                    "put its addresses in a list, and write: host @FILE");
    std::vector<uint32_t> open;
    int brackets = 0;
    size_t end = 0;
    for (size_t start; (start = text.find_first_not_of(white_space, end)) != text.npos;) {
        const Token& token = tokens_.emplace_back(read_token(text.substr(start), brackets > 0));
        end = start + token.text.size();
        brackets += token.is("[") - token.is("]");
        if (token.is("(")) open.push_back(tokens_.size() - 1);
        if (open.size() > max_nesting) {
            next_ = open.back();
            Nesting::check(*this, open.size());
        }
        if (!token.is(")")) continue;
        if (open.empty()) fail(token.text, "syntax error: this ')' closes nothing", "remove it, or add a '('");
        tokens_[open.back()].partner = tokens_.size() - 1;
        open.pop_back();
    }
    if (!open.empty()) fail(tokens_[open.back()].text, "syntax error: this '(' is never closed", "add a ')'");
    tokens_.push_back({text.substr(end, 0)});
}

Token Tokens::read_token(std::string_view rest, bool in_brackets) const {
    using enum Token::Kind;
    Token token{.kind = word};
    if (rest[0] == '@')
        token = {.text = rest.substr(0, list_size(rest)), .kind = list};
    else if (rest[0] == '\\')
        token.text = rest.substr(0, rest.find_first_of(" \t\r\n!()"));
    else if (const size_t size = word_size(rest, in_brackets))
        token.text = rest.substr(0, size);
    else
        token = {.text = rest.substr(0, symbol_size(rest)), .kind = symbol};
    if (token.text.empty()) fail_at_character(rest);
    if (const size_t null = token.text.find('\0'); null != rest.npos) fail_at_character(rest.substr(null));

    // A host may be called Link or SRC. Elsewhere, a keyword may be in capitals.
    const Keyword* const reserved = keyword_named(token.text);
    const bool may_be_name = !tokens_.empty() && tokens_.back().is(Keyword::Role::kind);
    if (reserved && (!may_be_name || reserved->text == token.text)) token = {token.text, reserved, 0, keyword};
    return token;
}

void Tokens::fail_at_character(std::string_view rest) const {
    const auto byte = static_cast<unsigned char>(rest[0]);
    if (std::isgraph(byte) == 0)
        fail(rest.substr(0, 1), fmt::format("byte {:#04x} is not plain ASCII text", byte),
             "retype any pasted space, quote or dash");
    fail(rest.substr(0, 1), fmt::format("syntax error: '{}' has no meaning here", rest[0]),
         byte == ','   ? "join values with 'or'"
         : byte == '@' ? "close the quotes round the list's name"
                       : "remove it");
}

bool Tokens::take(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++next_;
    return true;
}

void Tokens::expect(std::string_view spelling, std::string_view remedy) {
    if (!take(spelling)) fail_expecting(fmt::format("'{}'", spelling), remedy);
}

uint32_t Tokens::take_number(std::string_view what) {
    size_t parentheses = 0;
    while (take("(")) ++parentheses;
    if (!peek().number()) fail_expecting(what, "write a whole number below 2^32");
    const uint32_t number = *take().number();
    while (parentheses-- > 0) expect(")", "repeat the keyword before each number");
    return number;
}

std::string_view Tokens::text_since(size_t first) const { return {at(first).text.begin(), at(next_ - 1).text.end()}; }

std::string Tokens::words_since(size_t first) const {
    std::string words;
    for (size_t i = first; i < next_; ++i) (words += at(i).spelling()) += ' ';
    return words;
}

void Tokens::fail(std::string_view part, std::string_view cause, std::string_view remedy) const {
    throw Mistake(text_, part, cause, remedy);
}

void Tokens::fail_expecting(std::string_view what, std::string_view remedy) const {
    const Token& found = peek();
    const Keyword* const meant =
        found.kind == Token::Kind::word && !found.number() ? keyword_like(found.text) : nullptr;
    fail(found.text,
         found.kind == Token::Kind::end ? fmt::format("syntax error: the expression ends where it needs {}", what)
                                        : fmt::format("syntax error: expected {}, not '{}'", what, excerpt(found.text)),
         meant ? fmt::format("did you mean '{}'?", meant->text) : std::string(remedy));
}

void Nesting::check(const Tokens& tokens, uint32_t depth) {
    if (depth > max_nesting)
        tokens.fail(tokens.peek().text, fmt::format("the expression nests past the limit of {} levels", max_nesting),
                    "write it with fewer parentheses and operators inside one another");
}

}  // namespace weir::filter
