// Links programs of several files into one, so that whatever can be done with a program can be done with a pipeline.
#pragma once

#include "user/object/program_file.hpp"

namespace weir {

constexpr size_t max_stages = 16;

struct Stage {
    ProgramFile file;
    std::optional<std::string> program;  ///< Needed if it has several for the pipeline's hook.

    /// From "FILE" or "FILE:PROGRAM".
    static Stage read(const std::string& name, const ObjectOptions& options);
};

/// Whether a packet with this verdict goes on to the next stage: it was neither dropped nor sent elsewhere.
bool passes_on(const Hook& hook, uint32_t verdict);

/// Each program of the first stage that suits the others starts a pipeline, which keeps its name. A map's name means
/// one map in all stages, but each has its own global data. Throws an `Error` if they do not fit together.
ProgramFile link_pipeline(std::span<const Stage> stages);

/// Reads the stages that `options.then` names, and links them after `first`, which must have been read without
/// `options.settings`. Each setting goes to every stage that has the variable.
ProgramFile read_pipeline(Stage first, const ObjectOptions& options);

}  // namespace weir
