#pragma once

#include "user/attach/attachment.hpp"
#include "user/cli/program_arguments.hpp"

namespace weir::cli {

struct AttachArguments {
    ProgramArguments program;
    std::optional<std::string> dropped;  ///< An expression, instead of a file.
    bool literal = false;
    std::vector<std::string> event_types;
    Audience audience;
    AttachOptions options;  ///< Its place has no hook if the program is to tell.
    bool is_on_cgroup = false;
    size_t max_rows = 20;
    bool json = false;
};

/// Nothing, if the user asked only for help, which it has then printed.
std::optional<AttachArguments> parse_attach_arguments(int argc, char** argv);

}  // namespace weir::cli
