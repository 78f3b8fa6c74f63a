// What the oracles share in setting up a run.
#pragma once

#include <algorithm>

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/program/helper.hpp"
#include "vm/runtime/options.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// With an answer for each helper of the program that needs a network stack.
inline RunOptions options_for(const Verified& program, Random& random) {
    RunOptions options{.seed = random.next()};
    for (const Instruction& instruction : program.code()) {
        const auto* call = std::get_if<CallHelper>(&instruction);
        const Helper* helper = call ? find_helper(call->number.imm) : nullptr;
        if (helper && (helper->traits & Helper::needs_stack))
            options.supplied[std::string(helper->name)] = {one_of(random, {0, 1, 1, -2}), {0xff, 1, 0x80}};
    }
    return options;
}

/// Whether a store can be made for its maps. It cannot if dead code names one that weir does not model.
inline bool has_real_maps(const Program& program) {
    return std::ranges::all_of(*program.maps, [](const MapSpec& map) { return map_kind(map.type) != nullptr; });
}

/// A program that may take longer than this for one packet is cut short, or left out.
constexpr uint64_t max_fuzzed_steps = 20'000;

}  // namespace weir::fuzz
