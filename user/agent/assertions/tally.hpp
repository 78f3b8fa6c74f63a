// The map in which an agent counts its own runs and updates, and the code that keeps it.
#pragma once

#include "user/agent/assertions/habits.hpp"
#include "user/agent/state.hpp"

namespace weir::agent {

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

/// Adds it after the others.
void add_tally_map(const Habits& habits, bool is_by_key, Maps& specs, std::vector<MapTerms>& maps);
/// The program's last map is the tally, and has these terms. Throws a `Refusal`.
Program with_tally(const Program& program, const MapTerms& terms);

}  // namespace weir::agent
