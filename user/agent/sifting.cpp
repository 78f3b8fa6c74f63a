#include "user/agent/sifting.hpp"

#include <algorithm>

#include "user/agent/aides.hpp"
#include "user/agent/images.hpp"

namespace weir::agent {

MapImage sift(Instance& instance, const MapSpec& map, const MapImage& image, uint64_t time_ns, Map* in_use) {
    constexpr size_t least_arguments = 16;  // A shorter packet would not reach the program.
    const size_t value_offset = sifted_value_offset(map);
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

}  // namespace weir::agent
