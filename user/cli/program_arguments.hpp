// What the command lines of run and attach say about the program.
#pragma once

#include <algorithm>

#include "user/cli/policy_arguments.hpp"
#include "user/run/prepare.hpp"

namespace weir::cli {

struct ProgramArguments {
    std::string file;
    std::optional<std::string> name;
    ObjectOptions object;
    std::vector<std::string> map_files;
    PolicyArguments policy;

    Preparation preparation() const { return {name, object.hook, map_files, policy.conditions()}; }
    ptrdiff_t readers_of_stdin() const {
        return (file == "-") + std::ranges::count(map_files, "-") + (policy.path == "-");
    }
};

}  // namespace weir::cli
