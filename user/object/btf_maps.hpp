// Maps in .maps, each defined by the type of a variable, as libbpf's __uint, __type and __array macros write it.
#pragma once

#include "user/object/map_table.hpp"

namespace weir::object {

void add_btf_maps(MapTable& table, const ElfFile& elf, const Types* types, Routines& routines);

}  // namespace weir::object
