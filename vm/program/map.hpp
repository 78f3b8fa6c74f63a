// Maps as a program declares them. Their contents are the runtime's business, or the kernel's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vm/program/version.hpp"

namespace weir {

/// What helpers can do with a map. A set of these is their bits together.
enum MapUse : uint16_t {
    looks_up = 1 << 0,
    updates = 1 << 1,
    deletes = 1 << 2,
    queues = 1 << 3,
    tail_calls = 1 << 4,
    takes_events = 1 << 5,
    takes_records = 1 << 6,
    redirects = 1 << 7,
    holds_cgroups = 1 << 8,
};

struct MapKind {
    /// What a look-up gives a program.
    enum class Element : uint8_t { value, constant_value, map };

    uint32_t type;          ///< The kernel's `bpf_map_type`.
    std::string_view name;  ///< As bpftool has it.
    KernelVersion since;
    uint16_t uses;
    Element element = Element::value;
    bool per_cpu = false;
};

/// Null if weir does not model it.
const MapKind* map_kind(uint32_t type);

/// Indexes `Program::maps`.
using MapIndex = uint32_t;

struct MapSpec {
    /// An entry of a program array or a map of maps that the object fills in.
    struct Member {
        uint32_t key;
        std::string name;  ///< Of a program or a map of the same object.
    };

    std::string name;
    uint32_t type = 0;
    uint32_t key_size = 0;
    uint32_t value_size = 0;
    uint32_t max_entries = 0;
    uint32_t flags = 0;

    /// For a map of maps: what each member must be like. That spec has `is_template`, unless it is a map as well.
    std::optional<MapIndex> inner;
    bool is_template = false;
    std::vector<Member> members;

    /// Global data is an array of one value. It starts as `data`, then zeros.
    bool is_global_data = false;
    std::vector<uint8_t> data;
    /// Nobody can change it once it is made, so the verifier takes `data` as constants.
    bool frozen = false;

    std::optional<uint32_t> lock_offset;  ///< Of a `struct bpf_spin_lock` in each value.
    bool pinned = false;
    uint32_t key_type = 0;  ///< In the object's BTF, or 0, as is `value_type`.
    uint32_t value_type = 0;

    /// What its keys and values take when it is full, on one CPU. Whoever holds it adds their own bookkeeping.
    uint64_t memory_bytes() const;
};

/// Whether it has every key, with a value of zeros until that is changed.
bool is_array(const MapSpec& map);
/// Whether its values are programs or maps.
bool has_members(const MapSpec& map);
/// Whether it is a ring buffer or a perf event array.
bool carries_events(const MapSpec& map);

}  // namespace weir
