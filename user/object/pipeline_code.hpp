// The code of a pipeline: a first function that calls each stage in turn, and then the stages.
#pragma once

#include "user/object/pipeline_maps.hpp"

namespace weir::object {

/// One stage's program, and how it is renumbered.
struct StageCode {
    const ProgramFile& file;
    const Object::Entry& entry;
    const Renumbering& numbers;
};

/// The result has no maps yet. It has a `refusal` if a stage has one, is malformed, or makes a tail call.
Object::Entry chain(std::span<const StageCode> stages);

}  // namespace weir::object
