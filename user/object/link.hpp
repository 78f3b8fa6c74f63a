// From an object's functions to whole programs.
#pragma once

#include "user/object/map_table.hpp"
#include "user/object/object.hpp"

namespace weir::object {

/// Points each routine's instructions at maps and data, and finds its references to other routines.
void relocate(Routines& routines, const ElfFile& elf, const MapTable& maps);

/// One for each routine that is a program, followed by the routines that it reaches. They have no hook or maps yet.
std::vector<Object::Entry> link_programs(std::span<const Routine> routines, std::string_view file);

}  // namespace weir::object
