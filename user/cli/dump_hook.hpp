#pragma once

#include "user/cli/dump_options.hpp"

namespace weir::cli {

/// `weir dump --hook`.
void dump_at_hook(const DumpOptions& options);

}  // namespace weir::cli
