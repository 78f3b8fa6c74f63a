#include "user/agent/packing/rendezvous.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/limits.hpp"
#include "user/agent/packing/itinerary.hpp"
#include "user/agent/quantities.hpp"

namespace weir::agent {

void read_rendezvous(const Setting& table, const Roster& roster, Charter& charter) {
    table.allow_only({"partner", "at", "wait"});
    Rendezvous rendezvous{public_key_from(table.require("partner")), std::chrono::minutes(10)};
    if (const auto value = table.find("wait")) rendezvous.wait = duration_from(*value);
    if (rendezvous.wait > max_lifetime)
        table.require("wait").fail(fmt::format("wait must be at most {}", duration_text(max_lifetime)));

    const Setting at = table.require("at");
    const std::vector<HostIndex> hosts = hosts_from(at, roster, charter);
    if (hosts.size() > 2) at.fail("a rendezvous is at one host, or at two whose outcomes are compared");
    if (charter.stages.back().kind == Stage::Kind::clone || charter.stages.size() == max_stages)
        table.fail("no stage can follow the itinerary's last",
                   "visit those hosts one after another, and not as clones");
    // Two agents that took the hosts in turn could each be waiting at a different one.
    charter.stages.push_back({hosts.size() == 1 ? Stage::Kind::visit : Stage::Kind::clone, hosts});
    charter.rendezvous = rendezvous;
}

void check_rendezvous(const Setting& table, const Charter& charter, const PublicKey& owner) {
    if (std::ranges::count(charter.maps, MapTerms::Role::meeting, &MapTerms::role) == 0)
        table.fail("the agent has no map to meet with", "give one role = \"meeting\"");
    if (charter.rendezvous->partner == owner)
        table.require("partner").fail("that is your own key", "give the key of the other agent's owner");
}

}  // namespace weir::agent
