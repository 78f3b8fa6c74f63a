#include "vm/program/map.hpp"

#include <linux/bpf.h>

#include <algorithm>

namespace weir {
namespace {

using Element = MapKind::Element;
constexpr uint16_t table = looks_up | updates | deletes;

constexpr MapKind kinds[] = {
    {BPF_MAP_TYPE_HASH, "hash", {3, 19}, table},
    {BPF_MAP_TYPE_ARRAY, "array", {3, 19}, table},
    {BPF_MAP_TYPE_PROG_ARRAY, "prog_array", {4, 2}, tail_calls},
    {BPF_MAP_TYPE_PERF_EVENT_ARRAY, "perf_event_array", {4, 3}, takes_events},
    {BPF_MAP_TYPE_PERCPU_HASH, "percpu_hash", {4, 6}, table, Element::value, true},
    {BPF_MAP_TYPE_PERCPU_ARRAY, "percpu_array", {4, 6}, table, Element::value, true},
    {BPF_MAP_TYPE_CGROUP_ARRAY, "cgroup_array", {4, 8}, holds_cgroups},
    {BPF_MAP_TYPE_LRU_HASH, "lru_hash", {4, 10}, table},
    {BPF_MAP_TYPE_LRU_PERCPU_HASH, "lru_percpu_hash", {4, 10}, table, Element::value, true},
    {BPF_MAP_TYPE_LPM_TRIE, "lpm_trie", {4, 11}, table},
    {BPF_MAP_TYPE_ARRAY_OF_MAPS, "array_of_maps", {4, 12}, looks_up, Element::map},
    {BPF_MAP_TYPE_HASH_OF_MAPS, "hash_of_maps", {4, 12}, looks_up, Element::map},
    {BPF_MAP_TYPE_DEVMAP, "devmap", {4, 14}, looks_up | redirects, Element::constant_value},
    {BPF_MAP_TYPE_CPUMAP, "cpumap", {4, 15}, redirects},
    {BPF_MAP_TYPE_XSKMAP, "xskmap", {4, 18}, looks_up | redirects, Element::constant_value},
    {BPF_MAP_TYPE_QUEUE, "queue", {4, 20}, queues},
    {BPF_MAP_TYPE_STACK, "stack", {4, 20}, queues},
    {BPF_MAP_TYPE_DEVMAP_HASH, "devmap_hash", {5, 4}, looks_up | redirects, Element::constant_value},
    {BPF_MAP_TYPE_RINGBUF, "ringbuf", {5, 8}, takes_records},
};

}  // namespace

const MapKind* map_kind(uint32_t type) {
    const auto* kind = std::ranges::find(kinds, type, &MapKind::type);
    return kind == std::end(kinds) ? nullptr : kind;
}

uint64_t MapSpec::memory_bytes() const {
    if (is_template) return 0;
    if (type == BPF_MAP_TYPE_RINGBUF) return max_entries;
    const auto padded = [](uint64_t size) { return (size + 7) / 8 * 8; };
    const uint64_t entry = padded(value_size) + (is_array(*this) ? 0 : padded(key_size));
    uint64_t bytes = 0;
    return __builtin_mul_overflow(entry, max_entries, &bytes) ? UINT64_MAX : bytes;
}

bool is_array(const MapSpec& map) { return map.type == BPF_MAP_TYPE_ARRAY || map.type == BPF_MAP_TYPE_PERCPU_ARRAY; }

bool has_members(const MapSpec& map) { return map.inner || map.type == BPF_MAP_TYPE_PROG_ARRAY; }

bool carries_events(const MapSpec& map) {
    return map.type == BPF_MAP_TYPE_RINGBUF || map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY;
}

}  // namespace weir
