// Where an agent may go next. Hosts choose by these rules, and whoever checks a trail holds them to the same.
#pragma once

#include "user/agent/trail.hpp"

namespace weir::agent {

/// What an agent's departure program wants.
struct Choice {
    enum class Kind : uint8_t { go_on, go_home, go_to, last = go_to };

    Kind kind = Kind::go_on;
    /// For `go_to`: a detour, after which the itinerary goes on. Each host after the first gets a clone on an errand.
    std::vector<HostIndex> hosts;
    WEIR_FIELDS(kind, hosts)
};

/// Past the last stage, that is home.
std::vector<Leg> legs_of_stage(const Charter& charter, size_t stage);
/// Whether the charter has such a visit. The rest of these require that it does.
bool is_leg(const Charter& charter, const Leg& leg);
bool is_replica(const Charter& charter, const Leg& leg);
/// Whether the state that the entry passes on is one replica's vote.
bool casts_vote(const Charter& charter, const Entry& entry);
/// Whether that visit is the charter's meeting with another owner's agent.
bool is_rendezvous(const Charter& charter, const Leg& leg);
/// On its way to a rendezvous, an agent meets nobody else.
inline bool can_meet(const Charter& charter, const Leg& leg) {
    return !charter.rendezvous || is_rendezvous(charter, leg);
}

/// Where it goes from a visit. A choice that the rules do not allow sends it on by its itinerary.
std::vector<Leg> legs_after(const Charter& charter, const Leg& leg, const Choice& choice = {});
/// Where it goes from a host that refused it, or past one that has no standby. A replica has no vote to take on.
std::vector<Leg> legs_past(const Charter& charter, const Leg& leg);
/// Those that may stand in for `leg`, in the order in which they are tried.
std::vector<Leg> standbys_for(const Charter& charter, const Leg& leg);

/// Equal shares, and the remainder to the first.
std::vector<Handover> divide(uint64_t currency, const std::vector<Leg>& legs, uint32_t attempt = 1);

/// The entry by which whoever signed `last` gives up on one of its hand-overs, and sends the agent `instead`.
Entry reroute(const Signed<Entry>& last, const Handover& given_up, const std::vector<Leg>& instead, Time time = now());

}  // namespace weir::agent
