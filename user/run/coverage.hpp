#pragma once

#include <map>

#include "user/run/source_place.hpp"

namespace weir {

/// Counts how often each instruction runs, and reports by source line. It borrows the file and the programs.
class Coverage {
public:
    /// Throws an `Error` if the programs have no lines.
    Coverage(const ProgramFile& file, std::span<const Verified> programs);

    void step(size_t program, Pc pc) { ++runs_[program][pc]; }

    /// A tracefile, as geninfo(1) describes it.
    std::string as_lcov() const;
    /// The share of lines that ran, and the ones that cost most.
    std::string summary() const;

private:
    struct Line {
        uint64_t runs = 0;  ///< Of its busiest instruction in each program.
        uint64_t instructions = 0;
    };
    std::map<SourcePlace, Line> lines() const;

    const ProgramFile& file_;
    std::span<const Verified> programs_;
    std::vector<std::vector<uint64_t>> runs_;
};

}  // namespace weir
