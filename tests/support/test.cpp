#include "tests/support/test.hpp"

#include <unistd.h>

#include <algorithm>
#include <csetjmp>
#include <cstdarg>
#include <cstdlib>
#include <map>

#include "vm/base/error.hpp"

// Last, because its `fail` macro breaks the standard headers.
extern "C" {
#include <cmocka.h>
}

namespace weir::test {
namespace {

struct Failure : std::runtime_error {
    using runtime_error::runtime_error;
};
struct Skipped : std::runtime_error {
    using runtime_error::runtime_error;
};

enum class Outcome { passed, failed, skipped };
std::map<Outcome, int> totals;

auto& suites() {
    static std::multimap<std::string_view, Cases (*)()> all;
    return all;
}

Outcome outcome_of(const Case& test) {
    try {
        test.body();
        return Outcome::passed;
    } catch (const Skipped& skipped) {
        fmt::print("skipped: {}\n", skipped.what());
        return Outcome::skipped;
    } catch (const std::exception& failure) {
        fmt::print(stderr, "{}\n", failure.what());
        return Outcome::failed;
    }
}

void run_case(void** state) {
    const Outcome outcome = outcome_of(*static_cast<const Case*>(*state));
    ++totals[outcome];
    if (outcome == Outcome::skipped) skip();
    if (outcome == Outcome::failed) fail();
}

/// Returns the number of failures, which includes the crashes that CMocka catches.
int run_suite(std::string_view name, Cases cases) {
    std::vector<CMUnitTest> tests;
    for (Case& test : cases) {
        test.name = fmt::format("{}: {}", name, printable(test.name));
        tests.push_back({test.name.c_str(), run_case, nullptr, nullptr, &test});
    }
    return _cmocka_run_group_tests(std::string(name).c_str(), tests.data(), tests.size(), nullptr, nullptr);
}

}  // namespace

Suite::Suite(const char* name, Cases (*cases)()) noexcept { suites().emplace(name, cases); }

void fail_test(std::string_view why, Place place) {
    throw Failure(fmt::format("{}:{}: {}", place.file_name(), place.line(), why));
}

void skip_test(std::string_view why) { throw Skipped(std::string(why)); }

void require_root(std::string_view what_for) {
    if (geteuid() == 0) return;
    const std::string why = fmt::format("needs root {}", what_for);
    if (std::getenv("CI")) fail_test(why + ", and may not be skipped in CI");
    skip_test(why);
}

void expect_contains(std::string_view text, std::string_view part, Place place) {
    if (text.find(part) == text.npos) fail_test(fmt::format("expected \"{}\" in:\n{}", part, text), place);
}

void expect_error(const std::function<void()>& action, std::string_view part, Place place) {
    try {
        action();
    } catch (const Error& error) {
        expect_contains(error.what(), part, place);
        return;
    }
    fail_test(fmt::format("expected an error that says \"{}\"", part), place);
}

}  // namespace weir::test

/// Runs the suites whose names hold the first argument, if there is one, and none of the others.
int main(int argc, char** argv) try {
    using namespace weir::test;
    // For the commands that tests run. Looking for leaks at each one's exit would double its time.
    setenv("ASAN_OPTIONS", "detect_leaks=0:malloc_context_size=4", 1);
    const std::string_view wanted = argc > 1 ? argv[1] : "";
    int failed = 0;
    for (const auto& [name, cases] : suites()) {
        const auto is_in_name = [whole = name](std::string_view text) { return whole.find(text) != whole.npos; };
        if (is_in_name(wanted) && std::none_of(argv + std::min(argc, 2), argv + argc, is_in_name))
            failed += run_suite(name, cases());
    }
    fmt::print("{} passed, {} failed, {} skipped\n", totals[Outcome::passed], failed, totals[Outcome::skipped]);
    return failed == 0 && totals[Outcome::passed] + totals[Outcome::skipped] > 0 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
