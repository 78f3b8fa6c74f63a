#pragma once

#include <compare>

namespace weir {

/// A release of Linux.
struct KernelVersion {
    unsigned major = 0;
    unsigned minor = 0;

    auto operator<=>(const KernelVersion&) const = default;
};

}  // namespace weir
