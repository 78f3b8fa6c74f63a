#include "user/host/visit/aide_run.hpp"

#include <algorithm>

#include "user/agent/images.hpp"
#include "user/agent/sifting.hpp"
#include "vm/jit/instance.hpp"

namespace weir::host::visiting {
namespace {

/// With fewer bytes to sift, compiling would take longer than it saves.
constexpr size_t bytes_worth_compiling = 4096;

}  // namespace

RunAide::Answer run_aide(const agent::Aide& aide, RunAide asked, uint64_t seed) {
    const bool sifts = aide.duty.kind == agent::Duty::Kind::sifting;
    const MapIndex sifted = aide.duty.map;
    const MapImage entries = sifts ? asked.maps.at(sifted) : MapImage();
    if (sifts && !aide.reads.contains(sifted)) asked.maps.erase(sifted);
    const auto maps = agent::maps_holding(aide.program.program().maps, asked.maps);

    RunAide::Answer answer;
    const auto on_event = [&](const MapSpec& map, Bytes event) {
        answer.events.add(&map - maps->specs().data(), event);
    };
    Instance instance({aide.program}, maps,
                      entries.size() < bytes_worth_compiling ? EngineKind::interpreter : fastest_engine(),
                      {.seed = seed, .on_event = on_event});
    if (sifts) {
        Map* const in_use = aide.reads.contains(sifted) ? maps->at(sifted) : nullptr;
        answer.maps[sifted] = agent::sift(instance, maps->specs()[sifted], entries, asked.time_ns, in_use);
    } else {
        const Instance::Result result = instance.run(0, agent::as_packet(asked.arguments), asked.time_ns);
        answer.verdict = result.verdict;
        answer.arguments.assign(result.frame.begin(), result.frame.end());
    }
    for (const MapIndex index : aide.writes)
        if (agent::holds_entries(maps->specs()[index])) answer.maps[index] = agent::image_in(*maps->at(index));
    return answer;
}

}  // namespace weir::host::visiting
