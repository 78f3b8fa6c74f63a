#pragma once

#include <cstdlib>
#include <filesystem>

#include "vm/base/error.hpp"

namespace weir::test {

/// The public vectors and captures, which are kept outside the repository.
inline std::filesystem::path shared_folder() {
    const char* folder = std::getenv("WEIR_SHARED");
    if (!folder) throw Error("WEIR_SHARED", "is not set", "run: make test-shared SHARED=FOLDER");
    return std::filesystem::canonical(folder);
}

}  // namespace weir::test
