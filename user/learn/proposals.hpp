// Choosing the next test of a rule.
#pragma once

#include "user/learn/lesson.hpp"

namespace weir::learn {

/// The test of `fields` that best sorts `rows` for its price, among those that keep `least_kept` of what is wanted.
std::optional<Test> best_test(Lesson& lesson, const Fields& fields, const RowSet& rows, double least_kept);

}  // namespace weir::learn
