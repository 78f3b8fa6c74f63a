// What is learnt: alternatives, each of which is tests that must all hold.
#pragma once

#include <compare>

#include "user/learn/fields.hpp"

namespace weir::learn {

/// Clients take their ports from here up, so one of these seldom lasts.
constexpr Value first_ephemeral_port = 32768;

/// That a field is from `low` to `high`. For an address those are the ends of a prefix.
struct Test {
    const Field* field;
    Value low = 0;
    Value high = low;
    /// A packet that lacks the field passes `not port 53`, but fails `ip[8] != 64`.
    bool negated = false;

    auto operator<=>(const Test&) const = default;

    bool is_exact() const { return low == high; }
    bool holds_for(const Head& head) const;
    int price() const;

    /// The longest prefix that holds both.
    static Test prefix_over(const Field& field, Value first, Value last);
    /// The prefix of that length that holds `address`.
    static Test prefix_of(const Field& field, Value address, int length);
    int prefix_length() const;
};

using Rule = std::vector<Test>;
using Rules = std::vector<Rule>;

/// The tests that every rule has, which are written once.
Rule common_tests(const Rules& rules);
int price_of(const Rules& rules);

std::string to_text(const Test& test);
/// Requires at least one rule, and none that is empty.
std::string to_text(const Rules& rules);

}  // namespace weir::learn
