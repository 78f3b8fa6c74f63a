// The maps that generated programs choose from.
#pragma once

#include <memory>

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/program/program.hpp"
#include "vm/runtime/map.hpp"

namespace weir::fuzz {

/// One of each kind, small enough to fill up, and last a few that no program may use.
const Maps& map_catalogue();

constexpr MapIndex variables_map = 0, constants_map = 1;

/// The constants are these formats for printk, `format_size` bytes apart. Only the first conversion takes a pointer.
constexpr std::string_view print_formats[] = {"%d %u", "%s=%c", "%pI4 %%", "%pi6 %llx", "%-3x%", "weir\x80\xff", "%ps"};
constexpr int format_size = 16;

/// Gives a program that indexes the catalogue just the maps that it names, and renumbers them.
void take_maps_from_catalogue(Program& program);
/// The reverse, which goes by their names.
std::vector<Slot> slots_for_catalogue(const Program& program);

/// A store in which small keys have awkward values.
std::shared_ptr<MapStore> filled_maps(const Program& program, Random& random);

}  // namespace weir::fuzz
