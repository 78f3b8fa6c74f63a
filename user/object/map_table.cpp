#include "user/object/map_table.hpp"

#include <bpf/libbpf.h>

#include "user/object/btf_maps.hpp"
#include "user/object/global_data.hpp"
#include "user/object/legacy_maps.hpp"

namespace weir::object {
namespace {

/// What loaders supply when a definition leaves it out.
void fill_defaults(MapSpec& map) {
    constexpr uint32_t page_size = 4096;
    if (map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY) {
        if (map.max_entries == 0) map.max_entries = std::max(libbpf_num_possible_cpus(), 1);
        if (map.key_size == 0) map.key_size = sizeof(uint32_t);
    }
    const bool holds_descriptors =
        holds_maps(map) || map.type == BPF_MAP_TYPE_PROG_ARRAY || map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
    if (holds_descriptors && map.value_size == 0) map.value_size = sizeof(uint32_t);
    if (map.type == BPF_MAP_TYPE_RINGBUF && map.max_entries != 0 && map.max_entries <= 1U << 31)
        map.max_entries = std::bit_ceil(std::max(map.max_entries, page_size));
}

}  // namespace

MapIndex MapTable::add(MapSpec map, std::optional<Location> definition) {
    if (maps.size() == max_maps)
        throw Error(file_, fmt::format("has over {} maps", max_maps), "split it into several objects");
    if (definition && !definitions_.emplace(*definition, maps.size()).second)
        damaged(file_, "the map {} is defined at the same place as another", map.name);
    map.name = displayed(map.name);
    fill_defaults(map);
    maps.push_back(std::move(map));
    return maps.size() - 1;
}

std::optional<MapIndex> MapTable::find(Location definition) const {
    const auto found = definitions_.find(definition);
    return found == definitions_.end() ? std::nullopt : std::optional(found->second);
}

void MapTable::nest(MapIndex outer, MapIndex inner) {
    if (holds_maps(maps[inner]))
        throw Error(file_, fmt::format("the map {} holds maps of maps", maps[outer].name), "nest them only once");
    maps[outer].inner = inner;
}

void MapTable::add_member(MapIndex container, uint64_t key, std::string_view name) {
    MapSpec& map = maps[container];
    const uint32_t limit = map.type == BPF_MAP_TYPE_HASH_OF_MAPS ? UINT32_MAX : map.max_entries;
    if (map.key_size != sizeof(uint32_t) || key >= limit)
        throw Error(file_, fmt::format("the map {} has no entry {} for {}", map.name, key, name),
                    "give it 4-byte keys, and enough max_entries");
    map.members.push_back({static_cast<uint32_t>(key), displayed(name)});
}

std::string type_name_of(const MapSpec& map) {
    const MapKind* kind = map_kind(map.type);
    return kind ? std::string(kind->name) : std::to_string(map.type);
}

bool holds_maps(const MapSpec& map) {
    const MapKind* kind = map_kind(map.type);
    return kind && kind->element == MapKind::Element::map;
}

const char* flaw_in_layout(const MapSpec& map) {
    if (map.lock_offset && *map.lock_offset + sizeof(bpf_spin_lock) > map.value_size)
        return "its lock is not within its value";
    if (map.is_global_data &&
        (map.type != BPF_MAP_TYPE_ARRAY || map.max_entries != 1 || map.key_size != sizeof(uint32_t)))
        return "global data must be an array of one entry, with 4-byte keys";
    if (map.data.size() > (map.is_global_data ? map.value_size : 0))
        return "its data does not fit; make it global, with a value of that size";
    return nullptr;
}

void set_types(MapSpec& map, const Types& types, TypeId key, TypeId value) {
    map.key_type = key;
    map.value_type = value;
    if (!types.plain(value).has_fields()) return;
    for (const Member& field : types.plain(value).members) {
        const BtfType& type = types.plain(field.type);
        if (type.name == "bpf_spin_lock" && type.size == sizeof(bpf_spin_lock) && !map.lock_offset)
            map.lock_offset = field.bit_offset / 8;
    }
}

MapTable read_maps(const ElfFile& elf, const Types* types, Routines& routines) {
    MapTable table(elf.file());
    add_legacy_maps(table, elf, types, routines);
    add_btf_maps(table, elf, types, routines);
    add_global_data(table, elf, types);
    return table;
}

}  // namespace weir::object
