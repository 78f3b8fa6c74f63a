#include "user/host/visit/aide_run.hpp"

#include <algorithm>

#include "user/agent/aides.hpp"
#include "user/host/visit/images.hpp"
#include "vm/jit/instance.hpp"

namespace weir::host::visiting {
namespace {

/// With fewer bytes to sift, compiling would take longer than it saves.
constexpr size_t bytes_worth_compiling = 4096;
/// A shorter packet would not reach the program.
constexpr size_t least_arguments = 16;

Packet as_packet(Bytes bytes) {
    const auto size = static_cast<uint32_t>(bytes.size());
    return {bytes.data(), size, size};
}

/// Returns the entries that the program keeps, and takes the rest out of `in_use`, if that is set.
MapImage sift(Instance& instance, const MapSpec& map, const MapImage& image, uint64_t time_ns, Map* in_use) {
    const size_t value_offset = agent::sifted_value_offset(map);
    Blob arguments(std::max(value_offset + map.value_size, least_arguments));
    const Blob zeros(is_array(map) ? map.value_size : 0);
    MapImage kept;
    for (const auto& [key, value] : entries_for(map, image)) {
        std::ranges::copy(key, arguments.data());
        std::ranges::copy(value, arguments.data() + value_offset);
        if (instance.run(0, as_packet(arguments), time_ns).verdict != 0)
            kept.insert(kept.end(), key.data(), value.data() + value.size());
        else if (in_use)
            is_array(map) ? in_use->set(key, zeros) : in_use->erase(key);
    }
    return kept;
}

}  // namespace

RunAide::Answer run_aide(const agent::Aide& aide, RunAide asked, uint64_t seed) {
    const bool sifts = aide.duty.kind == agent::Duty::Kind::sifting;
    const MapIndex sifted = aide.duty.map;
    const MapImage entries = sifts ? asked.maps.at(sifted) : MapImage();
    if (sifts && !aide.reads.contains(sifted)) asked.maps.erase(sifted);
    const auto maps = maps_holding(aide.program.program().maps, asked.maps);

    RunAide::Answer answer;
    const auto on_event = [&](const MapSpec& map, Bytes event) {
        answer.events.add(&map - maps->specs().data(), event);
    };
    Instance instance({aide.program}, maps,
                      entries.size() < bytes_worth_compiling ? EngineKind::interpreter : fastest_engine(),
                      {.seed = seed, .on_event = on_event});
    if (sifts) {
        Map* const in_use = aide.reads.contains(sifted) ? maps->at(sifted) : nullptr;
        answer.maps[sifted] = sift(instance, maps->specs()[sifted], entries, asked.time_ns, in_use);
    } else {
        const Instance::Result result = instance.run(0, as_packet(asked.arguments), asked.time_ns);
        answer.verdict = result.verdict;
        answer.arguments.assign(result.frame.begin(), result.frame.end());
    }
    for (const MapIndex index : aide.writes)
        if (agent::holds_entries(maps->specs()[index])) answer.maps[index] = image_in(*maps->at(index));
    return answer;
}

}  // namespace weir::host::visiting
