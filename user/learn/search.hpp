// Finding the rules that fit a labelled sample.
#pragma once

#include "user/learn/lesson.hpp"

namespace weir::learn {

constexpr size_t max_rules = 8;
constexpr size_t max_tests_in_rule = 6;

/// Empty if no rule is worth its price.
Rules search(Lesson& lesson, const Fields& fields);

}  // namespace weir::learn
