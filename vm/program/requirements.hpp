#pragma once

#include "vm/program/program.hpp"

namespace weir {

/// An instruction, a helper or a kind of map that a program uses, and the release of Linux that brought it.
struct Requirement {
    std::string what;
    KernelVersion since;
    Origin first_use;
};

/// What the program uses that `kernel` lacks, each thing once. `code` is its slots, decoded.
std::vector<Requirement> lacking_in(KernelVersion kernel, const Program& program, const Code& code);

}  // namespace weir
