// Floods, scans and faults, mixed into the usual traffic along with the innocent packets that are most like them.
#pragma once

#include <filesystem>
#include <span>

#include "tools/traffic/traffic.hpp"

namespace weir::traffic {

class Scene;

/// The hosts that take part are the same for every seed, other than those of a crowd, such as reflectors.
struct IncidentKind {
    const char* name;
    void (*write_culprit)(Scene&);
    void (*write_near_miss)(Scene&);
};

std::span<const IncidentKind> incident_kinds();

struct IncidentOptions {
    uint64_t seed = 1;
    uint32_t packets = 100'000;
    uint32_t start_percent = 0;  ///< Of the way through the capture.
    uint32_t percent = 10;       ///< Of the packets from then on.
    uint32_t near_miss_percent = 2;
    uint32_t snap_length = 160;
};

/// Writes mixed.pcap to `folder`, and the same packets sorted into wanted.pcap and unwanted.pcap. Returns the numbers,
/// from 1, that the incident's packets have in the first.
std::vector<uint32_t> write_incident(const IncidentKind& kind, const IncidentOptions& options,
                                     const std::filesystem::path& folder);

}  // namespace weir::traffic
