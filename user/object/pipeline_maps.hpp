// The maps and types of a pipeline.
#pragma once

#include "user/object/pipeline.hpp"
#include "user/object/types.hpp"

namespace weir::object {

/// Where one stage's things are among those of the whole.
struct Renumbering {
    std::vector<MapIndex> maps;
    TypeId type_shift = 0;

    TypeId type(TypeId own) const { return own == 0 ? 0 : own + type_shift; }
};

/// Sets the maps and types of `whole`, and returns an entry for each stage.
std::vector<Renumbering> merge_maps(std::span<const Stage> stages, Object& whole, std::string_view name);

}  // namespace weir::object
