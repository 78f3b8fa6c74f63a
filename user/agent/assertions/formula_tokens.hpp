// The words of a formula.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weir::agent {

/// It borrows its text and its place.
class FormulaTokens {
public:
    FormulaTokens(std::string_view text, std::string_view place);

    /// A name with its dots and indices, a number with its unit, or a sign. It is empty at the end.
    std::string_view next() const { return next_; }
    std::string_view take();
    bool take(std::string_view token);
    void expect(std::string_view token);

    bool at_name() const;
    bool at_number() const;
    /// Times are in milliseconds, and sizes in bytes.
    uint64_t take_number();

    /// From the start of a token to the end of the last that was taken.
    std::string_view since(std::string_view token) const { return {token.begin(), taken_end_}; }

    [[noreturn]] void fail(std::string_view cause, std::string_view remedy = {}) const;
    [[noreturn]] void fail_expecting(std::string_view what) const;

private:
    std::string_view place_;
    std::string_view rest_;
    std::string_view next_;
    const char* taken_end_ = nullptr;
};

}  // namespace weir::agent
