#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace weir::fuzz {

/// A promise that weir broke. It is not an `Error`, so nothing takes it for a refusal of bad input.
struct Finding : std::logic_error {
    using std::logic_error::logic_error;
};

inline void require(bool holds, std::string_view otherwise) {
    if (!holds) throw Finding(std::string(otherwise));
}

}  // namespace weir::fuzz
