// Whole files, which are either all there or not there at all, even after a power cut.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "user/agent/wire.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::agent {

constexpr mode_t for_owner = 0600;
constexpr mode_t for_anyone = 0666;  ///< As far as the umask allows.

/// Throws an `Error` if it has over `limit` bytes.
Blob read_whole(const std::filesystem::path& path, size_t limit);
/// Returns false, and changes nothing, if there is a file there already.
bool create_whole(const std::filesystem::path& path, Bytes bytes, mode_t mode);
/// Through a symbolic link, it replaces what that leads to. A pipe or a device is just written to, as is "-".
void replace_whole(const std::filesystem::path& path, Bytes bytes, mode_t mode = for_anyone);

/// Waits until nobody else is changing a file in that one's folder, and keeps them waiting while the result is open.
Descriptor take_turn_at(const std::filesystem::path& path);

}  // namespace weir::agent
