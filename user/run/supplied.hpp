#pragma once

#include "vm/runtime/options.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// Each setting is NAME=RESULT or NAME=RESULT:HEX, for a helper that needs a network stack. Any other is an `Error`.
decltype(RunOptions::supplied) supplied_results(std::span<const std::string> settings);

/// Throws an `Error`, which names `option` as the remedy, if a program may call such a helper and it has no result.
/// For programs that read secrets: whether a packet ever came to that call would otherwise show in the error.
void require_answers(std::span<const Verified> programs, const RunOptions& options, std::string_view option);

}  // namespace weir
