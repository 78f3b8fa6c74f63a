// Which hook each of an object's programs is for.
#pragma once

#include "user/object/object.hpp"

namespace weir::object {

/// Gives each program its hook, or refuses it as another kind. `fallback` is `ObjectOptions::hook`.
void assign_hooks(std::span<Object::Entry> programs, const Types* types, const Hook* fallback);

}  // namespace weir::object
