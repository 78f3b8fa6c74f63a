// eBPF as text. docs/programs.md describes the syntax.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "vm/isa/instruction.hpp"

namespace weir {

struct Assembled {
    Code code;
    std::vector<uint32_t> lines;  ///< The line that each slot came from.
};

class Scanner;

/// Is offered each line first, and returns whether it has read it.
using DirectiveReader = std::function<bool(Scanner&)>;

/// Throws an `Error` that names `file` and the line.
Assembled assemble(std::string_view text, std::string_view file = "assembly", const DirectiveReader& directive = {});

/// One instruction. A target is written as the label that `disassemble(code)` gives it.
std::string disassemble(const Instruction& instruction);

/// Text that assembles to the same code. `comment` may give a line to put above an instruction.
std::string disassemble(const Code& code, const std::function<std::string(Pc)>& comment = {});

/// "add" or "add32". The sign-extending moves always say their width, as in "movsx864".
std::string mnemonic(AluOp op, Width width);

}  // namespace weir
