// The structures behind the kinds of map. Each takes a spec whose sizes have been checked, and which outlives it.
#pragma once

#include "vm/runtime/map.hpp"

namespace weir {

/// The most bytes that a key of an LPM trie has after its prefix length.
constexpr uint32_t max_prefix_bytes = 256;

std::unique_ptr<Map> make_array(const MapSpec& spec);
/// An array whose places start empty: of programs, maps, devices and the like.
std::unique_ptr<Map> make_sparse_array(const MapSpec& spec);
std::unique_ptr<Map> make_hash(const MapSpec& spec);
std::unique_ptr<Map> make_prefix_table(const MapSpec& spec);
std::unique_ptr<Map> make_queue(const MapSpec& spec);

}  // namespace weir
