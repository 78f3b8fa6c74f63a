#pragma once

#include <optional>
#include <string>
#include <vector>

#include "user/filter/syntax/keywords.hpp"
#include "user/filter/syntax/mistake.hpp"

namespace weir::filter {

struct Token {
    enum class Kind : uint8_t {
        keyword,
        word,  ///< A number, an address or a name, which may have a backslash before it.
        list,  ///< `@FILE`.
        symbol,
        end,
    };

    std::string_view text;
    const Keyword* keyword = nullptr;
    uint32_t partner = 0;  ///< For `(`, the index of its `)`.
    Kind kind = Kind::end;

    /// With a keyword in lower case.
    std::string_view spelling() const { return keyword ? keyword->text : text; }
    bool is(std::string_view wanted) const { return spelling() == wanted; }
    bool is(Keyword::Role role) const { return keyword && keyword->role == role; }
    /// Decimal, octal, hexadecimal or a named constant, if it fits 32 bits.
    std::optional<uint32_t> number() const;
};

/// An expression's tokens, and a place among them. Parentheses are known to be balanced.
class Tokens {
public:
    /// Throws a `Mistake`. It borrows the text.
    explicit Tokens(std::string_view text);

    /// Past the last token, the end.
    const Token& at(size_t index) const { return tokens_[std::min(index, tokens_.size() - 1)]; }
    const Token& peek(size_t ahead = 0) const { return at(next_ + ahead); }
    size_t position() const { return next_; }
    const Token& take() { return at(next_++); }
    bool take(std::string_view spelling);
    void expect(std::string_view spelling, std::string_view remedy = {});
    /// Takes a number, which may be in parentheses.
    uint32_t take_number(std::string_view what);

    /// The text of the tokens that were taken since `first`.
    std::string_view text_since(size_t first) const;
    /// The same, spelt as libpcap wants them.
    std::string words_since(size_t first) const;

    [[noreturn]] void fail(std::string_view part, std::string_view cause, std::string_view remedy = {}) const;
    /// For the next token. If that looks like a misspelt keyword, saying so takes the place of `remedy`.
    [[noreturn]] void fail_expecting(std::string_view what, std::string_view remedy = {}) const;

private:
    Token read_token(std::string_view rest, bool in_brackets) const;
    [[noreturn]] void fail_at_character(std::string_view rest) const;

    std::string_view text_;
    std::vector<Token> tokens_;
    size_t next_ = 0;
};

/// Counts how deep a parser has gone, for as long as it lasts.
class Nesting {
public:
    Nesting(const Tokens& tokens, uint32_t& depth) : depth_(depth) { check(tokens, ++depth_); }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

    static void check(const Tokens& tokens, uint32_t depth);

private:
    uint32_t& depth_;
};

}  // namespace weir::filter
