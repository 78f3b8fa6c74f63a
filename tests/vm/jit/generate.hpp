#pragma once

#include "tools/fuzz/generate/filters.hpp"

namespace weir::test {

using fuzz::random_expression;
using fuzz::random_filter;

}  // namespace weir::test
