// Giving an arrival, sifting or departure program its arguments.
#pragma once

#include "user/agent/state.hpp"
#include "vm/jit/instance.hpp"

namespace weir::agent {

inline Packet as_packet(Bytes bytes) {
    const auto size = static_cast<uint32_t>(bytes.size());
    return {bytes.data(), size, size};
}

/// Returns the entries that the instance's program keeps, and takes the rest out of `in_use`, if that is set.
MapImage sift(Instance& instance, const MapSpec& map, const MapImage& image, uint64_t time_ns, Map* in_use);

}  // namespace weir::agent
