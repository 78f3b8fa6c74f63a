// The flags that bound a program, which verify, run and attach share.
#pragma once

#include <filesystem>

#include "user/capture/protected.hpp"
#include "user/policy/clearance.hpp"
#include "user/policy/cpus.hpp"
#include "user/policy/policy_file.hpp"

namespace weir::cli {

struct PolicyArguments {
    std::optional<std::string> path;
    bool sandbox = false;

    Conditions conditions() const {
        Conditions wanted{.sandbox = sandbox, .options = {.cpus = charged_cpus()}};
        if (!path) return wanted;
        Input input(*path);
        wanted.policy = read_policy(input);
        return wanted;
    }
};

/// For one that has been read already. A pipe is not opened again, since that would wait for another writer.
inline void protect_file(const std::string& path, Protected& inputs) {
    if (path == "-" || std::filesystem::is_regular_file(path)) inputs.add(Input(path));
}

}  // namespace weir::cli
