// What another command needs in order to show an attachment and its maps, or to replace it. It is kept in a map.
#pragma once

#include "user/capture/descriptor.hpp"
#include "user/object/types.hpp"
#include "user/policy/oversight.hpp"

namespace weir::attach {

/// How programs can bear on those that follow them at a hook, other than by a verdict.
struct Reach {
    bool tail_calls = false;
    bool changes_packet = false;
};

Reach reach_of(std::span<const Verified> programs);

struct Description {
    struct Loaded {
        std::string name;
        uint32_t id;
    };

    std::string name;    ///< Of the program at the hook, as its file has it.
    std::string source;  ///< The file or the expression.
    std::string target;
    std::vector<Loaded> programs;  ///< The one at the hook, and then those for its tail calls.
    std::shared_ptr<const Maps> maps;
    std::vector<uint32_t> map_ids;      ///< By `MapIndex`, as is the next. 0 for one that the kernel does not have.
    std::vector<uint64_t> definitions;  ///< See `definition_of`.
    std::shared_ptr<const Types> types;
    Oversight oversight;
    Reach reach;

    /// Returns the map. Of the specs, it leaves out initial data and members.
    Descriptor store() const;
    static Description read(int map);
};

/// A hash that two maps share if one can take the other's place: their name, kind, sizes and flags, the names and
/// places of their fields, and the initial values of global data.
uint64_t definition_of(const MapSpec& map, const Types* types);

}  // namespace weir::attach
