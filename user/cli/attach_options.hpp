#pragma once

#include "user/attach/attachment.hpp"
#include "user/cli/policy_arguments.hpp"

namespace weir::cli {

struct AttachArguments {
    std::string file;
    std::optional<std::string> dropped;  ///< An expression, instead of a file.
    bool literal = false;
    std::optional<std::string> program;
    ObjectOptions object;
    std::vector<std::string> map_files;
    std::vector<std::string> event_types;
    PolicyArguments policy;
    Audience audience;
    AttachOptions options;  ///< Its place has no hook if the program is to tell.
    bool is_on_cgroup = false;
    size_t max_rows = 20;
    bool json = false;
};

/// Nothing, if the user asked only for help, which it has then printed.
std::optional<AttachArguments> parse_attach_arguments(int argc, char** argv);

}  // namespace weir::cli
