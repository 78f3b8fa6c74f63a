#pragma once

#include "user/run/source_place.hpp"
#include "vm/runtime/options.hpp"

namespace weir {

/// Describes one packet's path: each source line that it passes, with what that line read, wrote and called. Code
/// without lines is shown an instruction at a time. Addresses never appear, so a trace is the same on every run.
/// It borrows the file and the programs.
class Trace {
public:
    Trace(const ProgramFile& file, std::span<const Verified> programs) : file_(file), programs_(programs) {}

    /// To be called before each instruction.
    void step(size_t program, Pc pc, const Registers& registers);
    /// All the lines, once the program has ended.
    std::string finish();

private:
    struct Step {
        size_t program;
        Pc pc;
        Registers before;
    };

    void start_line(size_t program, Pc pc);
    void end_line();
    /// What `step` did, or nothing if it only moved numbers or pointers about.
    std::string effect(const Step& step, const Registers& after);
    std::string access(const Step& step, Address at, unsigned size, std::string_view sign, uint64_t value);
    std::string helper_call(const Step& step, const CallHelper& call, uint64_t result) const;

    const ProgramFile& file_;
    std::span<const Verified> programs_;
    std::optional<Step> last_;
    SourcePlace place_;
    std::string line_;
    std::vector<std::string> effects_;
    uint64_t packet_start_ = 0;  ///< What the program last read from its context's `data`.
    std::string text_;
};

}  // namespace weir
