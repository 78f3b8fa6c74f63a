// What no agent may exceed. docs/formats.md lists them.
#pragma once

#include <chrono>
#include <cstddef>

namespace weir::agent {

constexpr size_t max_bundle_size = 64 << 20;
constexpr size_t max_letter_size = max_bundle_size + (64 << 10);
constexpr size_t max_name_size = 64;
constexpr size_t max_hosts = 4096;
constexpr size_t max_stages = 1024;
constexpr size_t max_replicas = 15;
constexpr size_t max_detours = 64;  ///< One after another, from one stage.
constexpr size_t max_trail = 4096;  ///< Entries.
constexpr size_t max_gaps = 64;     ///< In one entry.
constexpr size_t max_reason_size = 4096;
constexpr std::chrono::days max_lifetime{30};

}  // namespace weir::agent
