#include "tools/fuzz/generate/maps.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <utility>

namespace weir::fuzz {
namespace {

MapSpec constants_spec() {
    MapSpec spec{"constants", BPF_MAP_TYPE_ARRAY, 4, format_size * std::size(print_formats), 1, BPF_F_RDONLY_PROG};
    spec.is_global_data = spec.frozen = true;
    for (size_t start = 0; const std::string_view format : print_formats) {
        spec.data.resize(std::exchange(start, start + format_size));
        spec.data.insert(spec.data.end(), format.begin(), format.end());
    }
    return spec;
}

MapSpec with_lock(MapSpec spec) {
    spec.lock_offset = 0;
    return spec;
}

MapSpec map_of_maps(std::string name, std::optional<MapIndex> inner, std::vector<MapSpec::Member> members = {}) {
    return {std::move(name), BPF_MAP_TYPE_ARRAY_OF_MAPS, 4, 4, 2, 0, inner, false, std::move(members)};
}

bool names_map(const Slot& slot) {
    return slot.opcode == (BPF_LD | BPF_IMM | BPF_DW) &&
           (slot.src == BPF_PSEUDO_MAP_IDX || slot.src == BPF_PSEUDO_MAP_IDX_VALUE);
}

MapIndex index_by_name(const Maps& maps, std::string_view name) {
    return std::ranges::find(maps, name, &MapSpec::name) - maps.begin();
}

MapIndex include_map(Maps& maps, MapIndex in_catalogue) {
    MapSpec spec = map_catalogue()[in_catalogue];
    if (const MapIndex known = index_by_name(maps, spec.name); known < maps.size()) return known;
    if (spec.inner) spec.inner = include_map(maps, *spec.inner);
    maps.push_back(std::move(spec));
    return maps.size() - 1;
}

}  // namespace

const Maps& map_catalogue() {
    static const Maps catalogue{
        {.name = "variables",
         .type = BPF_MAP_TYPE_ARRAY,
         .key_size = 4,
         .value_size = 36,
         .max_entries = 1,
         .is_global_data = true},
        constants_spec(),
        {"array", BPF_MAP_TYPE_ARRAY, 4, 12, 3},
        {"hash", BPF_MAP_TYPE_HASH, 4, 16, 3},
        {"odd_hash", BPF_MAP_TYPE_PERCPU_HASH, 13, 5, 3},
        {"per_cpu", BPF_MAP_TYPE_PERCPU_ARRAY, 4, 8, 2},
        {"lru", BPF_MAP_TYPE_LRU_HASH, 8, 24, 2},
        {"prefixes", BPF_MAP_TYPE_LPM_TRIE, 8, 4, 3, BPF_F_NO_PREALLOC},
        with_lock({"locked", BPF_MAP_TYPE_ARRAY, 4, 16, 2}),
        {"read_only", BPF_MAP_TYPE_HASH, 4, 8, 3, BPF_F_RDONLY_PROG},
        {"write_only", BPF_MAP_TYPE_ARRAY, 4, 8, 2, BPF_F_WRONLY_PROG},
        {"queue", BPF_MAP_TYPE_QUEUE, 0, 8, 3},
        {"stack", BPF_MAP_TYPE_STACK, 0, 3, 3},
        {"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 4096},
        {"events", BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 1},
        {"programs", BPF_MAP_TYPE_PROG_ARRAY, 4, 4, 2, 0, {}, false, {{1, "generated"}}},
        {"devices", BPF_MAP_TYPE_DEVMAP, 4, 4, 3},
        {"cgroups", BPF_MAP_TYPE_CGROUP_ARRAY, 4, 4, 1},
        map_of_maps("arrays", 2, {{0, "array"}}),
        {"unmodelled", BPF_MAP_TYPE_STACK_TRACE, 4, 8, 1},
        map_of_maps("unmodelled_members", 19),
        map_of_maps("unknown_members", std::nullopt),
    };
    return catalogue;
}

void take_maps_from_catalogue(Program& program) {
    Maps maps;
    for (Slot& slot : program.slots)
        if (names_map(slot) && static_cast<MapIndex>(slot.imm) < map_catalogue().size())
            slot.imm = include_map(maps, slot.imm);
    if (!maps.empty()) program.maps = std::make_shared<const Maps>(std::move(maps));
}

std::vector<Slot> slots_for_catalogue(const Program& program) {
    std::vector<Slot> slots = program.slots;
    for (Slot& slot : slots)
        if (names_map(slot) && static_cast<MapIndex>(slot.imm) < program.maps->size())
            slot.imm = index_by_name(map_catalogue(), (*program.maps)[slot.imm].name);
    return slots;
}

std::shared_ptr<MapStore> filled_maps(const Program& program, Random& random) {
    auto maps = std::make_shared<MapStore>(program.maps);
    for (MapIndex index = 0; index < maps->specs().size(); ++index) {
        Map& map = *maps->at(index);
        if (!(map.kind().uses & (looks_up | queues)) || map.kind().element == MapKind::Element::map) continue;
        Octets key(map.spec().key_size), value(map.spec().value_size);
        for (uint8_t entry = 0; entry < 2; ++entry) {
            if (!key.empty()) key[0] = entry;
            fill_awkwardly(value, random);
            map.set(key, value);
        }
    }
    return maps;
}

}  // namespace weir::fuzz
