#include "user/hook/kernel_maps.hpp"

#include <bpf/bpf.h>
#include <unistd.h>

#include <algorithm>

#include "user/hook/kernel_error.hpp"
#include "user/hook/kernel_program.hpp"
#include "user/hook/kernel_types.hpp"
#include "user/hook/libbpf.hpp"

namespace weir {
namespace {

/// A ring is made of whole pages, which on AArch64 may be 16 or 64 KiB.
uint32_t entries_here(const MapSpec& map) {
    if (map.type == BPF_MAP_TYPE_RINGBUF) return std::max<uint32_t>(map.max_entries, getpagesize());
    return map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY && map.max_entries == 0 ? possible_cpus() : map.max_entries;
}

}  // namespace

KernelMaps::KernelMaps(const Maps& specs, const MapStore& contents, const MapOptions& options)
    : specs_(specs), types_(options.types), numbers_(specs.size(), -1) {
    const Descriptor object_types = types_ && !specs.empty() ? load_object_types(*types_) : Descriptor();
    std::vector<MapIndex> created;
    // A map of maps is made from a specimen of its members, so it comes second.
    for (const bool is_outer : {false, true})
        for (MapIndex index = 0; index < specs.size(); ++index) {
            if (!map_kind(specs[index].type) || specs[index].inner.has_value() != is_outer) continue;
            Descriptor map = options.existing(specs[index]);
            if (!map) created.push_back(index);
            numbers_[index] = owned_.emplace_back(map ? std::move(map) : create(specs[index], object_types)).get();
        }
    for (const MapIndex index : created) {
        if (!contents.at(index)) continue;
        fill(index, contents, options.cpu);
        if (const int result = specs[index].frozen ? bpf_map_freeze(numbers_[index]) : 0; result < 0)
            throw kernel_error("freezing map " + specs[index].name, -result);
    }
}

KernelMaps::KernelMaps(const Maps& specs, std::vector<Descriptor> maps, const Types* types)
    : specs_(specs), types_(types), owned_(std::move(maps)) {
    for (const Descriptor& map : owned_) numbers_.push_back(map.get());
}

Descriptor KernelMaps::create(const MapSpec& map, const Descriptor& object_types) const {
    const auto attempt = [&](const Descriptor& types, uint32_t key, uint32_t value) {
        auto options = no_options<bpf_map_create_opts>();
        // These two flags limit only the descriptor, which weir needs both to fill and to read.
        options.map_flags = (map.flags & ~(BPF_F_RDONLY | BPF_F_WRONLY)) | (map.frozen ? BPF_F_RDONLY_PROG : 0);
        // So that one variable can be set without writing the others.
        if (map.is_global_data && !map.frozen && !map.lock_offset) options.map_flags |= BPF_F_MMAPABLE;
        options.inner_map_fd = map.inner ? numbers_[*map.inner] : 0;
        options.btf_fd = types ? types.get() : 0;
        options.btf_key_type_id = key;
        options.btf_value_type_id = value;
        return bpf_map_create(static_cast<bpf_map_type>(map.type), kernel_name(map.name).c_str(), map.key_size,
                              map.value_size, entries_here(map), &options);
    };
    // The kernel has rules for the types of each kind of map, such as that an array's key is no enum. They are only
    // for show, so a map that breaks those goes without.
    int result = object_types && map.value_type != 0 ? attempt(object_types, map.key_type, map.value_type) : -1;
    if (result < 0) {
        const KernelMapTypes least = map.lock_offset ? load_lock_types(map) : KernelMapTypes{};
        result = attempt(least.btf, least.key, least.value);
    }
    if (result < 0) throw kernel_error("creating map " + map.name, -result, "check its sizes and flags");
    return Descriptor(result);
}

void KernelMaps::fill(MapIndex index, const MapStore& contents, unsigned cpu) const {
    Map& map = *contents.at(index);
    const MapSpec& spec = specs_[index];
    if (spec.inner) {
        for (const MapStore::Member& member : contents.members(map))
            set_member(index, member.key, numbers_[contents.index_of(*contents.named(member.name))]);
        return;
    }
    if (!(map_kind(spec.type)->uses & (updates | queues | redirects))) return;

    const KernelMap copy = (*this)[index];
    std::vector<std::vector<uint8_t>> top_first;
    map.for_each([&](Bytes key, Bytes value) {
        if (spec.type == BPF_MAP_TYPE_STACK)
            top_first.emplace_back(value.begin(), value.end());
        else if (!is_array(spec) || std::ranges::any_of(value, std::identity()))
            copy.set(key, value, cpu);
    });
    for (; !top_first.empty(); top_first.pop_back()) copy.set({}, top_first.back());
}

void KernelMaps::set_member(MapIndex outer, Bytes key, int descriptor) const {
    (*this)[outer].set(key, {reinterpret_cast<const uint8_t*>(&descriptor), sizeof descriptor});
}

void KernelMaps::fill_program_arrays(const MapStore& contents, std::span<const KernelProgram> programs) const {
    for (MapIndex index = 0; index < contents.specs().size(); ++index) {
        Map* map = contents.at(index);
        if (!map || map->spec().type != BPF_MAP_TYPE_PROG_ARRAY) continue;
        for (const MapStore::Member& member : contents.members(*map))
            for (const KernelProgram& program : programs)
                if (program.name() == member.name) set_member(index, member.key, program.descriptor());
    }
}

}  // namespace weir
