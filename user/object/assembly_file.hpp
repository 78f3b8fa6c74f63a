// A whole program as text: assembly, after lines that give its hook and declare its maps.
#pragma once

#include <string>

#include "vm/program/program.hpp"

namespace weir {

/// `hook` serves unless the text names one. Throws an `Error` that names `file` and the line.
Program read_assembly(std::string_view text, std::string_view file, const Hook& hook = socket_hook);

/// Text that reads as the same program. `code` is its slots, decoded.
std::string write_assembly(const Program& program, const Code& code);

}  // namespace weir
