// Maps in "maps" sections, each defined by a struct of numbers, as they were before BTF.
#pragma once

#include "user/object/map_table.hpp"

namespace weir::object {

/// They must be the table's first, because one may name another by its position.
void add_legacy_maps(MapTable& table, const ElfFile& elf, const Types* types, const Routines& routines);

}  // namespace weir::object
