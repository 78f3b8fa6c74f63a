#include "vm/runtime/map.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "vm/base/error.hpp"
#include "vm/runtime/maps/makers.hpp"
#include "vm/runtime/maps/ring.hpp"

namespace weir {
namespace {

constexpr uint32_t max_hash_entries = 1 << 27;
constexpr uint32_t max_key_size = 1 << 16;
constexpr uint32_t max_value_size = INT32_MAX;
constexpr uint32_t page_size = 4096;

Error map_error(const MapSpec& spec, std::string_view cause, std::string_view remedy = {}) {
    return {fmt::format("map {}", spec.name), cause, remedy};
}

void require(const MapSpec& spec, std::string_view what, uint64_t actual, uint64_t least, uint64_t most) {
    if (actual >= least && actual <= most) return;
    throw map_error(
        spec, fmt::format("{} is {}", what, actual),
        least == most ? fmt::format("it must be {}", least) : fmt::format("it must be from {} to {}", least, most));
}

void require_size(const MapSpec& spec, std::string_view what, Bytes bytes, uint32_t size) {
    require(spec, what, bytes.size(), size, size);
}

bool holds_maps(const MapKind& kind) { return kind.element == MapKind::Element::map; }
bool holds_members(const MapKind& kind) { return holds_maps(kind) || (kind.uses & tail_calls); }

std::unique_ptr<Map> make_map(const MapSpec& spec, MapIndex index) {
    const MapKind* kind = map_kind(spec.type);
    if (!kind) throw map_error(spec, fmt::format("weir does not model maps of type {}", spec.type));
    const auto keys = [&](uint32_t least, uint32_t most) { require(spec, "its key size", spec.key_size, least, most); };
    const auto entries = [&](uint32_t least, uint32_t most) {
        require(spec, "max_entries", spec.max_entries, least, most);
    };

    if (spec.type == BPF_MAP_TYPE_RINGBUF) {
        if (spec.max_entries < page_size || !std::has_single_bit(spec.max_entries))
            throw map_error(spec, fmt::format("its size is {}", spec.max_entries), "use a power of two, from 4096");
        return std::make_unique<Ring>(spec, index);
    }
    if (holds_members(*kind)) require(spec, "its value size", spec.value_size, sizeof(uint32_t), sizeof(uint32_t));
    require(spec, "its value size", spec.value_size, 1, max_value_size);
    if (spec.lock_offset) require(spec, "the end of its lock", *spec.lock_offset + uint64_t{4}, 0, spec.value_size);
    // A perf array of no stated size has a place for each CPU.
    entries(spec.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY ? 0 : 1, UINT32_MAX);

    switch (spec.type) {
    case BPF_MAP_TYPE_ARRAY:
    case BPF_MAP_TYPE_PERCPU_ARRAY: keys(4, 4); return make_array(spec);
    case BPF_MAP_TYPE_QUEUE:
    case BPF_MAP_TYPE_STACK: keys(0, 0); return make_queue(spec);
    case BPF_MAP_TYPE_LPM_TRIE:
        keys(4 + 1, 4 + max_prefix_bytes);
        entries(1, max_hash_entries);
        return make_prefix_table(spec);
    case BPF_MAP_TYPE_DEVMAP_HASH: keys(4, 4); [[fallthrough]];
    case BPF_MAP_TYPE_HASH:
    case BPF_MAP_TYPE_PERCPU_HASH:
    case BPF_MAP_TYPE_LRU_HASH:
    case BPF_MAP_TYPE_LRU_PERCPU_HASH:
    case BPF_MAP_TYPE_HASH_OF_MAPS:
        keys(1, max_key_size);
        entries(1, max_hash_entries);
        return make_hash(spec);
    default: keys(4, 4); return make_sparse_array(spec);
    }
}

void check_memory(const Maps& specs, uint64_t limit) {
    uint64_t left = limit;
    for (const MapSpec& spec : specs) {
        if (spec.memory_bytes() > left)
            throw map_error(spec,
                            fmt::format("it needs {} bytes when full, which takes the maps past their limit of {}",
                                        spec.memory_bytes(), limit),
                            "lower its max_entries");
        left -= spec.memory_bytes();
    }
}

/// Programs are verified against the template, so this is what keeps their use of a member safe.
bool fits(const MapSpec& member, const MapSpec& pattern) {
    const auto shape = [](const MapSpec& spec) {
        return std::tuple(spec.type, spec.key_size, spec.value_size, spec.flags, spec.lock_offset, spec.frozen);
    };
    const bool size_matters = is_array(member) && !(pattern.flags & BPF_F_INNER_MAP);
    return shape(member) == shape(pattern) && !member.inner &&
           (!size_matters || member.max_entries == pattern.max_entries);
}

/// Programs are verified against the borrower's spec. The kinds left out hold numbers that mean something to one store.
void check_loan(const Map& lent, const MapSpec& spec) {
    const auto layout = [](const MapSpec& map) {
        return std::tuple(map.type, map.key_size, map.value_size, map.max_entries, map.lock_offset, map.frozen);
    };
    if (layout(lent.spec()) != layout(spec) || spec.frozen || !(lent.kind().uses & (updates | queues)))
        throw map_error(spec, "the map that it is to share is not like it, or is of a kind that cannot be shared");
}

}  // namespace

std::optional<Bytes> Map::get(Bytes key) {
    require_size(spec_, "the size of that key", key, spec_.key_size);
    const uint8_t* value = peek(key.data());
    return value ? std::optional(Bytes(value, spec_.value_size)) : std::nullopt;
}

int Map::set(Bytes key, Bytes value, uint64_t flags) {
    if (holds_members(kind_)) throw map_error(spec_, "it holds programs or maps", "give each member by its name");
    require_size(spec_, "the size of that key", key, spec_.key_size);
    require_size(spec_, "the size of that value", value, spec_.value_size);
    return spec_.frozen ? -EPERM : update(key.data(), value.data(), flags);
}

int Map::erase(Bytes key) {
    require_size(spec_, "the size of that key", key, spec_.key_size);
    return spec_.frozen ? -EPERM : remove(key.data());
}

bool Map::allows(uint64_t flags) const { return (spec_.lock_offset ? flags & ~BPF_F_LOCK : flags) <= BPF_EXIST; }

void Map::copy_value(uint8_t* to, const uint8_t* from) const {
    std::memmove(to, from, spec_.value_size);
    if (spec_.lock_offset) store(to + *spec_.lock_offset, bpf_spin_lock{});
}

MapStore::MapStore(std::shared_ptr<const Maps> specs, uint64_t memory_limit, const Lender& lender)
    : specs_(std::move(specs)) {
    check_memory(*specs_, memory_limit);
    for (const MapSpec& spec : *specs_) {
        const std::shared_ptr<Map> lent = lender && !spec.is_template ? lender(spec) : nullptr;
        if (lent) check_loan(*lent, spec);
        maps_.push_back(lent || spec.is_template ? lent : make_map(spec, maps_.size()));
        if (lent || spec.is_template || spec.data.empty()) continue;
        uint8_t* const first_value = maps_.back()->values();
        require(spec, "the size of its initial data", spec.data.size(), 0, first_value ? spec.value_size : 0);
        std::ranges::copy(spec.data, first_value);
    }
    for (const auto& map : maps_) {
        if (!map) continue;
        for (const MapSpec::Member& member : map->spec().members)
            set_member(*map, {reinterpret_cast<const uint8_t*>(&member.key), sizeof member.key}, member.name);
    }
}

MapStore::~MapStore() = default;

Map* MapStore::named(std::string_view name) const {
    const auto found = std::ranges::find_if(maps_, [&](const auto& map) { return map && map->spec().name == name; });
    return found == maps_.end() ? nullptr : found->get();
}

MapIndex MapStore::index_of(const Map& map) const {
    return std::ranges::find(maps_, &map, [](const auto& held) { return held.get(); }) - maps_.begin();
}

void MapStore::set_member(Map& outer, Bytes key, std::string_view name) {
    const MapSpec& spec = outer.spec();
    if (!holds_members(outer.kind())) throw map_error(spec, "it holds neither programs nor maps");
    require_size(spec, "the size of that key", key, spec.key_size);
    uint32_t value = 0;
    if (holds_maps(outer.kind())) {
        const Map* member = named(name);
        if (!member) throw map_error(spec, fmt::format("there is no map named {} to put in it", name));
        if (!spec.inner || *spec.inner >= specs_->size() || !fits(member->spec(), specs()[*spec.inner]))
            throw map_error(spec, fmt::format("{} is not like the maps that it is declared to hold", name),
                            "give them the same type, sizes and flags");
        value = index_of(*member);
    } else {
        value = std::ranges::find(program_names_, name) - program_names_.begin();
        if (value == program_names_.size()) program_names_.emplace_back(name);
    }
    if (outer.update(key.data(), reinterpret_cast<const uint8_t*>(&value), BPF_ANY) != 0)
        throw map_error(spec, fmt::format("it has no place for {} at that key", name), "raise its max_entries");
}

std::vector<MapStore::Member> MapStore::members(Map& outer) const {
    std::vector<Member> found;
    if (!holds_members(outer.kind())) return found;
    outer.for_each([&](Bytes key, Bytes value) {
        const auto index = load<uint32_t>(value.data());
        found.push_back(
            {{key.begin(), key.end()}, holds_maps(outer.kind()) ? specs()[index].name : program_names_[index]});
    });
    return found;
}

}  // namespace weir
