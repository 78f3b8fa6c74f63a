#include "vm/verify/call_chain.hpp"

#include <algorithm>
#include <vector>

#include "vm/program/program.hpp"

namespace weir {

uint32_t deepest_stack(std::span<const uint16_t> frame_sizes, const Calls& calls) {
    if (calls.empty()) return frame_sizes[0];
    const auto own = [&](size_t function) {
        constexpr uint32_t granule = 32;
        return (std::max<uint32_t>(frame_sizes[function], 1) + granule - 1) / granule * granule;
    };
    std::vector<uint32_t> below(frame_sizes.size());
    for (unsigned round = 1; round < max_call_depth; ++round) {  // Each finds the chains that are one call longer.
        const std::vector<uint32_t> shorter = below;
        for (const auto& [caller, callee] : calls)
            below[caller] = std::max(below[caller], own(callee) + shorter[callee]);
    }
    return own(0) + below[0];
}

}  // namespace weir
