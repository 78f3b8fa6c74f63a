// Tests are C++ functions that throw on failure. CMocka runs and reports them, but only after the stack has unwound,
// because its own assertions jump past destructors.
#pragma once

#include <fmt/core.h>

#include <functional>
#include <source_location>
#include <string>
#include <string_view>
#include <vector>

namespace weir::test {

struct Case {
    std::string name;
    std::function<void()> body;
};
using Cases = std::vector<Case>;

/// Define one at namespace scope to add its cases to the test program. `cases` is called only if the suite runs.
struct Suite {
    Suite(const char* name, Cases (*cases)()) noexcept;
};

/// One case for each row of a table, named by the row's `name`.
template <class Table, class Check>
Cases rows(const Table& table, const Check& check) {
    Cases cases;
    for (const auto& row : table) cases.push_back({std::string(row.name), [=] { check(row); }});
    return cases;
}

using Place = std::source_location;

[[noreturn]] void fail_test(std::string_view why, Place place = Place::current());
[[noreturn]] void skip_test(std::string_view why);
/// Skips the test for other users, except in CI, where that is a failure.
void require_root(std::string_view what_for);

inline void expect(bool holds, std::string_view what, Place place = Place::current()) {
    if (!holds) fail_test(fmt::format("expected {}", what), place);
}

template <class Actual, class Expected>
void expect_equal(const Actual& actual, const Expected& expected, std::string_view what = "the value",
                  Place place = Place::current()) {
    if (!(actual == expected)) fail_test(fmt::format("{} is\n{}\nbut should be\n{}", what, actual, expected), place);
}

void expect_contains(std::string_view text, std::string_view part, Place place = Place::current());
/// `action` must throw an `Error` whose message holds `part`.
void expect_error(const std::function<void()>& action, std::string_view part, Place place = Place::current());

}  // namespace weir::test
