// An agent that a host has taken in, from its arrival until its journey is forgotten.
#pragma once

#include "user/host/custody/step.hpp"

namespace weir::host {

/// A row of `holdings`.
struct Holding {
    HoldingId id = 0;
    JourneyId journey{};
    agent::Leg leg;
    std::string account;  ///< Its owner's name here.
    std::vector<Digest> parents;
    uint64_t currency = 0;
    uint64_t memory = 0;
    uint64_t size = 0;
    std::optional<Store::ParcelId> parcel;  ///< The bundle, until it has left.
    Time arrived;
    std::optional<uint16_t> vote;  ///< The stage whose ballot it is, or whose ballots it came of.
    std::optional<agent::HostIndex> voter;
    /// "ballot", "waiting", "running", "leaving" until its next hosts have it, and then "gone".
    std::string state;
    std::optional<Time> due;  ///< When it is to be sent away, if it is still here.
    bool is_visit = false;    ///< Only one for each leg is.
    /// Why it is to be sent away: "evicted", "cancelled", "expired", "distrusted", "crashing", or nothing.
    std::string recall;
    std::string domain;
    uint64_t allowance = 0;
    uint64_t spent = 0;  ///< As of the checkpoint, and it has been billed.
    std::optional<Store::ParcelId> checkpoint;
    std::optional<Time> saved;  ///< When it was last known to be running.
    std::vector<agent::Gap> gaps;
    uint32_t crashes = 0;
    WEIR_FIELDS(id, journey, leg, account, parents, currency, memory, size, parcel, arrived, vote, voter, state, due,
                is_visit, recall, domain, allowance, spent, checkpoint, saved, gaps, crashes)
};

Holding holding_with(Store& store, HoldingId id);
/// If the disk has damaged it, the holding is forgotten, so that the guard before sends it again.
std::optional<agent::Bundle> bundle_of(Step& step, const Holding& holding);
/// Brings what it has spent up to `spent`, on its journey's account and its domain's.
void bill_up_to(Step& step, Holding& holding, uint64_t spent);

/// How an agent leaves.
struct Parting {
    agent::Entry::Outcome outcome;
    std::vector<agent::Leg> legs{agent::Leg{}};
    std::optional<agent::Findings> findings;
    std::optional<agent::State> carried;  ///< If it has run.
};

/// Signs the entry, hands the agent on, and sends the receipt. `max_size` is the largest bundle that this host takes.
void depart(Step& step, const Holding& holding, agent::Bundle bundle, Parting parting, uint64_t max_size);
/// Tells the guards before, once its next hosts all have it.
void report_if_gone(Step& step, HoldingId id);

}  // namespace weir::host
