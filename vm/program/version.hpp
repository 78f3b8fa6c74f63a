#pragma once

#include <compare>
#include <optional>
#include <string_view>

namespace weir {

/// A release of Linux.
struct KernelVersion {
    unsigned major = 0;
    unsigned minor = 0;

    auto operator<=>(const KernelVersion&) const = default;
};

/// From "6.1", or from what `uname -r` prints.
std::optional<KernelVersion> kernel_version_in(std::string_view release);

}  // namespace weir
