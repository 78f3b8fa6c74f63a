// From the names and labels of a manifest to a charter's hosts and stages.
#pragma once

#include "user/agent/roster.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {

/// `names` is a host's name, "label:NAME", or a list of those. Adds to the charter's hosts any that it lacks.
std::vector<HostIndex> hosts_from(const Setting& names, const Roster& roster, Charter& charter);

/// Adds its stages and their hosts.
void read_itinerary(const Setting& itinerary, const Roster& roster, Charter& charter);

}  // namespace weir::agent
