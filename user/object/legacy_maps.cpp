#include "user/object/legacy_maps.hpp"

#include <linux/bpf.h>

#include <cstdio>

namespace weir::object {
namespace {

/// iproute2's `bpf_elf_map`. The other loaders' structs agree with it as far as `flags`, and are shorter. In those
/// of the kernel's samples, `id` is the position of the inner map and `pinning` is a NUMA node.
struct LegacyDefinition {
    uint32_t type, key_size, value_size, max_entries, flags;
    uint32_t id, pinning;
    uint32_t inner_id;   ///< The `id` of the map that this one's members are like.
    uint32_t inner_key;  ///< Where this one goes in the map that names it so.
};

constexpr uint32_t nowhere = UINT32_MAX;

struct LegacyMap : LegacyDefinition {
    bool nests_by_id;
};

void read_section(MapTable& table, std::vector<LegacyMap>& defined, const ElfFile& elf, const Section& section) {
    for (const Symbol* symbol : section.symbols) {
        // Old versions of clang give symbols no size.
        const uint64_t size = symbol->size != 0 ? symbol->size : section.size / section.symbols.size();
        if (size < offsetof(LegacyDefinition, flags))
            damaged(elf.file(), "the definition of the map {} has only {} bytes", symbol->name, size);
        const Bytes bytes = elf.reader(section).slice(symbol->location.offset, size).rest();
        LegacyDefinition words{};
        std::memcpy(&words, bytes.data(), std::min(size, sizeof words));
        table.add({.name = std::string(symbol->name),
                   .type = words.type,
                   .key_size = words.key_size,
                   .value_size = words.value_size,
                   .max_entries = words.max_entries,
                   .flags = words.flags,
                   .pinned = words.pinning != 0 && !(words.flags & BPF_F_NUMA_NODE)},
                  symbol->location);
        defined.push_back({words, size >= sizeof words});
    }
}

void nest_maps(MapTable& table, std::span<const LegacyMap> defined, std::string_view file) {
    for (MapIndex outer = 0; outer < defined.size(); ++outer) {
        if (!holds_maps(table.maps[outer])) continue;
        const LegacyMap& words = defined[outer];
        const size_t inner =
            words.nests_by_id ? std::ranges::find(defined, words.inner_id, &LegacyMap::id) - defined.begin() : words.id;
        if (inner >= defined.size() || (words.nests_by_id && words.inner_id == 0))
            throw Error(file,
                        fmt::format("the map {} holds maps, but names none as their model", table.maps[outer].name),
                        "set its inner_map_idx or its inner_id");
        table.nest(outer, inner);
    }
    for (MapIndex inner = 0; inner < defined.size(); ++inner) {
        const LegacyMap& words = defined[inner];
        if (!words.nests_by_id || words.id == 0 || words.inner_key == nowhere) continue;
        const size_t outer = std::ranges::find(defined, words.id, &LegacyMap::inner_id) - defined.begin();
        if (outer < defined.size() && holds_maps(table.maps[outer]))
            table.add_member(outer, words.inner_key, table.maps[inner].name);
    }
}

/// iproute2 puts the program of a section "ID/KEY" into the program array that has that id.
void add_tail_calls(MapTable& table, std::span<const LegacyMap> defined, const Routines& routines) {
    std::map<uint32_t, MapIndex> arrays;
    for (MapIndex index = 0; index < defined.size(); ++index)
        if (defined[index].type == BPF_MAP_TYPE_PROG_ARRAY && defined[index].id != 0)
            arrays.emplace(defined[index].id, index);
    for (const Routine& routine : routines.all()) {
        int id = 0;
        int key = 0;
        const std::string section(routine.section->name);
        // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): nine digits cannot overflow.
        if (routine.start.offset != 0 || std::sscanf(section.c_str(), "%9i/%9i", &id, &key) != 2) continue;
        if (const auto array = arrays.find(id); array != arrays.end())
            table.add_member(array->second, key, routine.name);
    }
}

/// BPF_ANNOTATE_KV_PAIR gives a map types, through a struct that is named after it.
void add_types(MapTable& table, const Types& types) {
    constexpr std::string_view prefix = "____btf_map_";
    std::map<std::string_view, std::span<const Member>> pairs;
    for (TypeId id = 1; id < types.count(); ++id)
        if (types[id].has_fields() && types[id].name.starts_with(prefix) && types[id].members.size() == 2)
            pairs.emplace(types[id].name.substr(prefix.size()), types[id].members);
    for (MapSpec& map : table.maps) {
        const auto pair = pairs.find(map.name);
        if (pair == pairs.end()) continue;
        const TypeId key = pair->second[0].type;
        const TypeId value = pair->second[1].type;
        if (types[key].size == map.key_size && types[value].size == map.value_size) set_types(map, types, key, value);
    }
}

}  // namespace

void add_legacy_maps(MapTable& table, const ElfFile& elf, const Types* types, const Routines& routines) {
    std::vector<LegacyMap> defined;
    for (const Section& section : elf.sections())
        if (section.role == Section::Role::legacy_maps) read_section(table, defined, elf, section);
    if (defined.empty()) return;
    nest_maps(table, defined, elf.file());
    add_tail_calls(table, defined, routines);
    if (types) add_types(table, *types);
}

}  // namespace weir::object
