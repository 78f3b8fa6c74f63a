// Global variables. Each section of them is an array of one value.
#pragma once

#include "user/object/map_table.hpp"

namespace weir::object {

void add_global_data(MapTable& table, const ElfFile& elf, const Types* types);

/// Changes what a variable starts as. `setting` is NAME=VALUE.
void apply_setting(Maps& maps, const Types* types, std::string_view setting, std::string_view file);

}  // namespace weir::object
