// .BTF.ext, which gives instructions their source lines, functions their types, and accesses their CO-RE relocations.
#pragma once

#include "user/object/routines.hpp"

namespace weir::object {

/// Applies all three to `routines`, and returns the lines that their origins then index.
std::vector<SourceLine> annotate(Routines& routines, const ElfFile& elf, const Section& annotations,
                                 const Types& types);

}  // namespace weir::object
