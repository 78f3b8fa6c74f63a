// One agent at a host, from its arrival to its departure.
#pragma once

#include "user/host/visit/arguments.hpp"
#include "user/host/visit/luggage.hpp"
#include "user/host/visit/reception.hpp"

namespace weir::host::visiting {

/// It borrows all that it is given. The services throw only `HostFault`s.
class Visitor {
public:
    Visitor(Facilities& facilities, const VisitOrder& order, const VisitServices& services, const Recall& recall);

    /// Throws only a `HostFault`.
    VisitResult run();

private:
    using Ending = agent::Findings::Ending;

    // visitor.cpp
    VisitResult run_admitted();
    /// Whether there was a checkpoint to go on from.
    bool resume();
    /// Whether it is to stay.
    bool arrive();
    void sift(agent::Phase phase);
    /// False if it was suspended while it waited.
    bool meet();
    void depart();
    /// Runs the arrival or departure program, if there is one. Returns its verdict.
    uint32_t let_choose(agent::Phase phase);
    Arguments arguments_for(agent::Phase phase) const;
    VisitResult leave();
    VisitResult empty_handed(Ending ending, std::optional<agent::Objection> objection) const;

    // stay.cpp
    void stay();
    /// Adds what is new since `before`. Returns whether the stay goes on.
    bool record(const Sighting& now, Sighting& before);
    void exchange(Post& post);
    void take_messages();
    void read_back(Post& post);
    void save() const;

    void fail(agent::Objection objection);
    /// Whether the host wants it gone, which is then its ending, unless it is only suspended.
    bool is_recalled();
    agent::Duration longest_stay() const;
    agent::Circumstances circumstances() const;
    agent::Watch::ReadMap what_the_owner_may_see() const;

    Facilities& facilities_;
    const VisitOrder& order_;
    const VisitServices& services_;
    const Recall& recall_;
    const agent::Charter& charter_;
    const agent::Time arrived_ = agent::now();

    Reception reception_;
    Progress progress_;
    Luggage luggage_;
    std::optional<MeetingRoom::Seat> seat_;
    agent::Choice choice_;
    bool is_suspended_ = false;
};

}  // namespace weir::host::visiting
