#pragma once

#include "user/cli/program_arguments.hpp"
#include "user/run/run.hpp"

namespace weir::cli {

struct RunArguments {
    ProgramArguments program;
    std::string capture;
    RunPlan plan;  ///< Without its listeners.

    std::optional<std::string> expectation;
    std::optional<std::string> output;
    std::vector<std::string> written_verdicts;
    std::optional<std::string> coverage;
    size_t max_rows = 20;
    bool json = false;
};

/// Nothing, if the user asked only for help, which it has then printed.
std::optional<RunArguments> parse_run_arguments(int argc, char** argv);

}  // namespace weir::cli
