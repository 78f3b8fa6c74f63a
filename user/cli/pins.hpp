#pragma once

#include <cstdlib>

#include "user/attach/registry.hpp"

namespace weir::cli {

/// Where detached programs are pinned.
inline std::filesystem::path pins_folder() {
    const char* const chosen = std::getenv("WEIR_PINS");
    return chosen && *chosen ? chosen : attach::usual_pins;
}

}  // namespace weir::cli
