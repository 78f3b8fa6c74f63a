#include "user/agent/route.hpp"

#include <algorithm>

#include "user/agent/limits.hpp"

namespace weir::agent {
namespace {

std::vector<Leg> legs_to(size_t stage, const std::vector<HostIndex>& hosts) {
    std::vector<Leg> legs;
    for (const HostIndex host : hosts) legs.push_back({static_cast<uint16_t>(stage), {host}});
    return legs;
}

/// Empty if that is not allowed. Replicas have to meet again, so they make none.
std::vector<Leg> detours(const Charter& charter, const Leg& from, const std::vector<HostIndex>& hosts) {
    if (is_replica(charter, from) || std::set(hosts.begin(), hosts.end()).size() != hosts.size()) return {};
    std::vector<Leg> legs;
    for (const HostIndex host : hosts) {
        Leg leg{from.stage, from.path, from.is_errand || !legs.empty()};
        leg.path.push_back(host);
        if (!is_leg(charter, leg)) return {};
        legs.push_back(std::move(leg));
    }
    return legs;
}

}  // namespace

std::vector<Leg> legs_of_stage(const Charter& charter, size_t stage) {
    return stage < charter.stages.size() ? legs_to(stage, charter.stages[stage].hosts) : std::vector{Leg{}};
}

bool is_leg(const Charter& charter, const Leg& leg) {
    if (leg.is_home() || leg.stage >= charter.stages.size() || leg.path.size() > 1 + max_detours) return false;
    const Stage& stage = charter.stages[leg.stage];
    return std::ranges::count(stage.hosts, leg.path[0]) + std::ranges::count(stage.standbys, leg.path[0]) != 0 &&
           std::ranges::max(leg.path) < charter.hosts.size() && (leg.path.size() > 1 || !leg.is_errand);
}

bool is_replica(const Charter& charter, const Leg& leg) {
    return !leg.is_home() && charter.stages[leg.stage].kind == Stage::Kind::vote;
}

bool is_rendezvous(const Charter& charter, const Leg& leg) {
    return charter.rendezvous && leg.stage + 1U == charter.stages.size() && leg.path.size() == 1;
}

bool casts_vote(const Charter& charter, const Entry& entry) {
    return entry.outcome == Entry::Outcome::visited && is_replica(charter, entry.leg);
}

std::vector<Leg> legs_after(const Charter& charter, const Leg& leg, const Choice& choice) {
    if (choice.kind == Choice::Kind::go_to)
        if (auto legs = detours(charter, leg, choice.hosts); !legs.empty()) return legs;
    if (choice.kind == Choice::Kind::go_home || leg.is_errand) return {Leg{}};
    return legs_of_stage(charter, leg.stage + 1);
}

std::vector<Leg> legs_past(const Charter& charter, const Leg& leg) {
    return is_replica(charter, leg) ? std::vector{Leg{}} : legs_after(charter, leg);
}

std::vector<Leg> standbys_for(const Charter& charter, const Leg& leg) {
    if (leg.path.size() != 1) return {};
    const std::vector<HostIndex>& standbys = charter.stages[leg.stage].standbys;
    const auto own = std::ranges::find(standbys, leg.host());
    return legs_to(leg.stage, {own == standbys.end() ? standbys.begin() : own + 1, standbys.end()});
}

std::vector<Handover> divide(uint64_t currency, const std::vector<Leg>& legs, uint32_t attempt) {
    std::vector<Handover> handovers;
    for (const Leg& leg : legs) handovers.push_back({leg, attempt, currency / legs.size()});
    handovers.front().currency += currency % legs.size();
    return handovers;
}

Entry reroute(const Signed<Entry>& last, const Handover& given_up, const std::vector<Leg>& instead, Time time) {
    return {.journey = last->journey,
            .parents = {last.digest()},
            .leg = given_up.to,
            .outcome = Entry::Outcome::rerouted,
            .arrived = last->left,
            .left = time,
            .state_in = last->state_out,
            .state_out = last->state_out,
            .next = divide(given_up.currency, instead, given_up.attempt + 1)};
}

}  // namespace weir::agent
