#pragma once

#include "vm/runtime/options.hpp"

namespace weir {

/// Each setting is NAME=RESULT or NAME=RESULT:HEX, for a helper that needs a network stack. Any other is an `Error`.
decltype(RunOptions::supplied) supplied_results(std::span<const std::string> settings);

}  // namespace weir
