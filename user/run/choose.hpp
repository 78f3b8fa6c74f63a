// Which of a file's programs a run needs.
#pragma once

#include "user/object/program_file.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

/// The program to run, and then the others of its hook that are in a program array of `maps`. Without a `name`, it is
/// the only one, of `hook` if that is given, that is in no such array. Throws an `Error` that lists the choices.
std::vector<const Object::Entry*> choose_programs(const ProgramFile& file, const MapStore& maps,
                                                  const std::optional<std::string>& name, const Hook* hook);

}  // namespace weir
