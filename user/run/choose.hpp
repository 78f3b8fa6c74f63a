// Which of a file's programs a run needs.
#pragma once

#include "user/policy/clearance.hpp"

namespace weir {

/// Those that the object puts in a program array, in the file's order.
ChosenPrograms tail_call_targets(const ProgramFile& file);

/// `first`, and then the other targets of its hook.
ChosenPrograms with_targets(const ProgramFile& file, const Object::Entry& first);

/// The same, for the program to run. Without a `name`, that is the only one, of `hook` if that is given, that is no
/// target. Throws an `Error` that lists the choices.
ChosenPrograms choose_programs(const ProgramFile& file, const std::optional<std::string>& name, const Hook* hook,
                               std::string_view how_to_choose = "name one of them");

}  // namespace weir
