// Code that `pack` adds to an agent for the sake of its assertions.
//
// The *tally* counts runs and updates, and counts again all that the program counts. The *twin* is a second copy of the
// program, which sees each packet after the first and keeps its own copy of each map that it changes.
#pragma once

#include "user/agent/assertions.hpp"

namespace weir::agent {

/// A map, and an offset in its values.
using Counter = std::pair<MapIndex, uint32_t>;

namespace tally {
constexpr std::string_view map_name = "assert.tally";
/// Offsets of 64-bit counters in its one value.
constexpr uint32_t runs = 0, running = 8, overlaps = 16;
constexpr uint32_t stored(uint32_t map) { return 24 + 16 * map; }
constexpr uint32_t refused(uint32_t map) { return stored(map) + 8; }
/// The rest are the `numbers` of its terms, by these names.
std::string shadow_name(Counter counter, bool is_by_key = false);

/// Where amounts are counted by key, each is multiplied by the sum of the key's words times their weights, modulo this.
constexpr uint32_t key_modulus = 65521;
constexpr uint32_t weight_of(uint32_t word) { return 1 + 40503 * (word + 1) % (key_modulus - 1); }
/// None, if its keys are too long to be worth it.
std::vector<Field> key_words(const MapSpec& map);
}  // namespace tally

struct Witnesses {
    bool tally = false;
    bool keys = false;  ///< The tally counts by key too.
    bool twin = false;
    std::string place;  ///< Of an assertion that asks for them.
};

/// What a program does besides giving a verdict.
struct Habits {
    std::set<MapIndex> changed;  ///< The maps that it can change, but for its assertions' records.
    std::set<MapIndex> updated;  ///< Those of them that it gives to `bpf_map_update_elem`.
    std::set<Counter> counters;  ///< The 64-bit fields that it changes only by atomic additions.
    /// Whether it only adds keys and counts, so that packets which run at once cannot come out differently.
    bool commutes = true;
    bool reads_world = false;  ///< The clock or the network stack, which in the kernel do not keep still.
    std::string against_twin;  ///< Why it cannot run twice, if it cannot.
};

/// Throws a `Refusal` if it cannot be verified.
Habits habits_of(const Program& program);

/// Gives the charter, which has its maps, these assertions. If they need witnesses, or others are `wanted`, it rewrites
/// the first program and adds maps. Throws an `Error` that starts with an assertion's place.
void add_assertions(const std::vector<AssertionText>& texts, Cargo& cargo, Charter& charter,
                    const Witnesses& wanted = {});

}  // namespace weir::agent
