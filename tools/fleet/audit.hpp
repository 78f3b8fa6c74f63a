// Holding a journey's answer against what is known to be true.
#pragma once

#include "tools/fleet/ground.hpp"

namespace weir::fleet {

struct Plan {
    std::string name, itinerary;
    uint64_t packets;  ///< In all the captures that it is to count.
    /// It routes round a host well before a fault is over. Otherwise it outwaits them all.
    bool is_hasty;
};

/// From the hosts' own logs: by journey and then by host, how often it signed for a visit.
using Visits = std::map<std::string, std::map<std::string, unsigned>>;

/// What is wrong with `answer`, which is from `collect --json`.
Words audit(const Plan& plan, const Json& answer, const std::map<std::string, unsigned>& visits);

size_t entries_with(const Json& answer, std::string_view outcome);

}  // namespace weir::fleet
