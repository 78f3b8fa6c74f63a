// Looking at, and interfering with, a journey through a simulated fleet.
#pragma once

#include "tests/support/test.hpp"
#include "tests/user/host/simulation.hpp"

namespace weir::test::custody {

/// Complete, with each visit counted once, and with nothing left for any host to do.
void expect_whole(Simulation& fleet, const agent::JourneyId& journey, uint64_t visits, Place place = Place::current());
uint64_t hops_made(Simulation& fleet, const agent::JourneyId& journey);
agent::Entry entry_by(Simulation& fleet, const agent::JourneyId& journey, const std::string& host);
agent::Standing standing_of(const agent::Answer& answer, const std::string& host);
/// Drops the bundles that `from` sends to other hosts, and keeps them.
void hold_back(Simulation& fleet, const std::string& from, std::vector<agent::Bundle>& held);
/// What a host can do with its own key: sign its entry again, a little differently.
agent::Bundle resigned(agent::Bundle bundle, const agent::SecretKey& key,
                       const std::function<void(agent::Entry&)>& change);

}  // namespace weir::test::custody
