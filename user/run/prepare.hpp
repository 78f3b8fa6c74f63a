// What `weir run` and `weir attach` both do before any packet: choose programs, clear them, and only then make maps.
#pragma once

#include <list>

#include "user/policy/clearance.hpp"
#include "user/run/saved_report.hpp"
#include "vm/runtime/map.hpp"

namespace weir {

struct Preparation {
    std::optional<std::string> program;  ///< These two are as for `choose_programs`.
    const Hook* hook = nullptr;
    std::vector<std::string> map_files;  ///< Each is a `SavedReport`.
    Conditions conditions;
};

/// It borrows the file.
struct Prepared {
    ChosenPrograms entries;
    Clearance clearance;
    std::shared_ptr<MapStore> maps;
};

/// Gives the object and each of its programs other specs.
void replace_maps(Object& object, Maps maps);

/// Also adds the programs that they put in program arrays to the object's own members.
std::list<SavedReport> read_map_files(std::span<const std::string> paths, Object& object);

/// If a program is refused, returns the explanation. The programs that `map_files` put in program arrays are added to
/// the file's own, so that they are cleared as those are.
std::variant<Prepared, std::string> prepare(ProgramFile& file, const Preparation& preparation);

}  // namespace weir
