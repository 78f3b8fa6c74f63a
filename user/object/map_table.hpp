// An object's maps: those that it defines, in BTF or the old way, and those that hold its global data.
#pragma once

#include "user/object/routines.hpp"

namespace weir::object {

class MapTable {
public:
    /// Far more than the 64 that the kernel lets one program use.
    static constexpr size_t max_maps = 1024;

    explicit MapTable(std::string_view file) : file_(file) {}

    /// `definition` is where code refers to it: for global data, its section's start. A template has none.
    MapIndex add(MapSpec map, std::optional<Location> definition);
    std::optional<MapIndex> find(Location definition) const;
    /// Makes `inner` what the members of `outer` must be like.
    void nest(MapIndex outer, MapIndex inner);
    /// Makes the program or the map of that name an entry of `container` from the start.
    void add_member(MapIndex container, uint64_t key, std::string_view name);

    Maps maps;

private:
    std::string_view file_;
    std::map<Location, MapIndex> definitions_;
};

/// Such as "hash", or its number if weir does not model it.
std::string type_name_of(const MapSpec& map);
bool holds_maps(const MapSpec& map);
/// For a map that does not come from an object, where these hold by construction. Null if there is none.
const char* flaw_in_layout(const MapSpec& map);
/// Gives it the types of its key and its value, and with them the place of its lock.
void set_types(MapSpec& map, const Types& types, TypeId key, TypeId value);

/// `types` may be null.
MapTable read_maps(const ElfFile& elf, const Types* types, Routines& routines);

}  // namespace weir::object
