#include "user/agent/answer/contents.hpp"

#include <algorithm>

namespace weir::agent::answering {

std::vector<MapContents> contents_of(const Answer& answer, const State& state) {
    std::vector<MapContents> all;
    for (const auto& [index, image] : state) {
        const MapSpec& spec = answer.cargo.maps()[index];
        if (carries_events(spec) || has_members(spec) || is_for_assertions(answer.charter.maps[index])) continue;
        std::vector<MapContents::Entry>& entries = all.emplace_back(MapContents{&spec}).entries;
        for (const auto& [key, value] : entries_in(image, answer.charter.maps[index]))
            entries.push_back({{key.begin(), key.end()}, {value.begin(), value.end()}});
        if (spec.is_global_data && entries.empty()) entries.push_back({Blob(spec.key_size), Blob(spec.value_size)});
        if (is_array(spec))
            std::ranges::sort(entries, {}, [](const auto& entry) { return load<uint32_t>(entry.key.data()); });
    }
    return all;
}

std::vector<Event> events_of(const Answer& answer, uint32_t map, const std::vector<Blob>& events, size_t most) {
    const Object& object = answer.cargo.file.object;
    const EventTypes types(*object.maps, object.types.get(), {});
    std::vector<Event> decoded;
    for (const Blob& event : std::span(events).first(std::min(most, events.size())))
        decoded.push_back(types.decode(0, (*object.maps)[map], event));
    return decoded;
}

}  // namespace weir::agent::answering
