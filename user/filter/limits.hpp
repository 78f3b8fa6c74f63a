// How large an expression may be, and how far into a packet it looks.
#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::filter {

constexpr uint32_t max_tags = 8;
constexpr uint32_t max_extension_headers = 8;

constexpr size_t max_text_size = 16 << 20;
constexpr uint32_t max_nesting = 1000;
/// A chain that becomes a set counts as one.
constexpr size_t max_tests = 20'000;
/// `mpls`, `pppoes` and `geneve`, each of which moves the offsets of all that follows it.
constexpr size_t max_encapsulations = 16;
constexpr size_t max_instructions = 500'000;

constexpr size_t max_list_size = 256 << 20;
/// In all of an expression's lists together.
constexpr size_t max_list_entries = 4'000'000;

}  // namespace weir::filter
