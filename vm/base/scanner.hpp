// Reading the line-by-line texts that people type: assembly and classic listings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Moves through a text one line at a time. Spacing and letter case do not matter, nor does the kind of line end or
/// a byte-order mark. Lines that are blank or start with `#` are passed over, and `//` starts a comment anywhere.
class Scanner {
public:
    Scanner(std::string_view text, std::string_view file);

    /// Moves to the next line with something on it, and says whether there was one.
    bool next_line();
    uint32_t line() const { return line_number_; }

    bool at_end();
    /// The next character, or 0 at the end of the line.
    char peek();
    /// Consumes `token` if it is next. Spaces may stand between its parts, but a word must end where it does.
    bool take(std::string_view token);
    void expect(std::string_view token);
    void expect_end();
    /// Letters, digits, `_` and `.`, in lower case. Empty if something else is next.
    std::string word();
    /// A decimal or 0x number that fits in `bits`, as a signed or an unsigned value. Negative ones are sign-extended.
    uint64_t number(unsigned bits);

    /// Throws an `Error` that names the file and the line.
    [[noreturn]] void fail(std::string_view cause, std::string_view remedy = {}) const;
    [[noreturn]] void fail_expecting(std::string_view what);

private:
    void skip_spaces();

    std::string_view file_;
    std::string_view later_lines_;
    std::string_view rest_;
    uint32_t line_number_ = 0;
};

/// Removes the first line from `text`, and returns it without its end.
std::string_view take_line(std::string_view& text);
/// A line of `text`, as `Scanner` numbers them, without the spaces around it.
std::string_view line_of(std::string_view text, uint32_t number);

}  // namespace weir
