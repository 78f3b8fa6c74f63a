// Which parts of a map's values are numbers, and how those of several hosts become one.
#pragma once

#include "user/agent/state.hpp"
#include "user/object/types.hpp"
#include "user/policy/setting.hpp"
#include "vm/program/map.hpp"

namespace weir::agent {

std::string_view name_of(Field::Merge merge);

/// Each rule is as `merge` states it, or else is guessed from the field's type and name. `start` is what the map starts
/// with, and `types` may be null.
std::vector<Field> numbers_of(const MapSpec& map, const Types* types, std::span<const ImageEntry> start,
                              const std::optional<Setting>& merge);

}  // namespace weir::agent
