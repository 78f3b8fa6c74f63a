// What an owner asks for, as TOML. docs/manifest.md describes each key.
#pragma once

#include <functional>

#include "user/agent/roster.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {

struct Manifest {
    Setting settings;              ///< What can only be read against the programs is read from here, by `pack`.
    std::filesystem::path folder;  ///< That its paths count from.
    /// With all that does not depend on the programs. Its currency and its ceiling are 0 unless they were stated.
    Charter charter;
    std::function<void(std::string_view)> warn = [](std::string_view) {};
};

/// These throw an `Error` that names the line and the likely fix. Lifetimes count from `time`.
Manifest read_manifest(const std::filesystem::path& path, const Roster& roster, Time time = now());
/// It opens no file. `path` gives the folder, and the agent's name unless the manifest states one.
Manifest manifest_from(const Setting& settings, const std::filesystem::path& path, const Roster& roster,
                       Time time = now());

}  // namespace weir::agent
