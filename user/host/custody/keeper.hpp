// A host's side of the protocol. It has no clock, thread or carrier: letters and the time go in, and effects come out.
#pragma once

#include "user/host/custody/holding.hpp"
#include "user/host/custody/trust.hpp"

namespace weir::host {

/// What was made of a `Transfer`'s bundle. It is slow, so it is done between two steps.
struct Examination {
    std::optional<agent::Bundle> bundle;  ///< If it has no flaw.
    std::string flaw;                     ///< If it is empty too, the host was unable to look.
    uint64_t memory = 0;                  ///< That its maps take.
};

/// The host's own check, of bytes that a worker has passed.
Examination examine(Bytes bytes);

/// Each call is one step. If the store fails, it throws an `Error`, has changed nothing, and can be made again.
/// What fails for one agent is logged, and tried again later.
class Keeper {
public:
    /// An agent that was running at this many crashes is not run again.
    static constexpr uint32_t max_crashes = 5;

    /// It borrows both.
    Keeper(const HostSettings& settings, Store& store) : settings_(settings), store_(store), trust_(settings) {}

    /// These two throw an `Error` if the roster is older than one that the store has seen.
    Effects start(const agent::Signed<agent::Roster>& roster, Time now);
    Effects use(const agent::Signed<agent::Roster>& roster, Time now);
    /// After a time in which the carrier or the store did not work.
    Effects resume(Time now);

    Effects receive(const SignedLetter& letter, Time now);
    /// For a letter whose `receive` wanted an examination.
    Effects admit(const SignedLetter& letter, Examination examination, Time now);

    /// Does some of what is due.
    Effects tick(Time now);
    /// In place of that while the carrier is down: it asks after nobody.
    Effects tend(Time now);
    /// Forgets what is too old to matter.
    Effects sweep(Time now);

    // For a visit that has been started.
    Effects save(HoldingId id, Bytes checkpoint, uint64_t spent, Time now);
    Effects send_message(HoldingId id, Bytes message, Time now);
    std::vector<Blob> take_messages(HoldingId id);
    Blob read_cabinet(const std::string& name);
    Effects finish(HoldingId id, const VisitResult& result, Time now);
    /// The visit could not be run, through the host's fault. It counts as a crash.
    Effects abandon(HoldingId id, Time now);

private:
    /// For rejecting an agent.
    struct Grounds {
        std::string cause;
        bool is_flaw = false;
    };

    /// Runs `body`, sends away what has to go, and starts what visits it can.
    Effects step_with(Time now, const std::function<void(Step&)>& body);
    void adopt(Step& step, const agent::Signed<agent::Roster>& roster);
    std::optional<agent::Signed<agent::Charter>> charter_of(const JourneyId& journey);
    bool is_cancelled(const JourneyId& journey, const PublicKey& owner);

    /// Like `Step::attempt`, for what is done with one holding.
    bool attempt_on(Step& step, HoldingId id, const std::function<void(Holding)>& part);
    void note_crash(HoldingId id);
    void drop_mail_to_revoked(Step& step);

    // keeper_letters.cpp
    void hear(Step& step, const SignedLetter& letter, const Query& query);
    void hear(Step& step, const SignedLetter& letter, const Reply& reply);
    void hear(Step& step, const SignedLetter& letter, const Inquiry& inquiry);
    void hear(Step& step, const SignedLetter& letter, const Cancellation& cancellation);
    void hear(Step& step, const SignedLetter& letter, const AgentMessage& message);
    void hear(Step& step, const SignedLetter& letter, const Thanks& thanks);
    void post_message(Step& step, const Holding& holding, Bytes message);
    /// Returns false if that hand-over has never been taken.
    bool answer_again(Step& step, const SignedLetter& letter, const Ticket& ticket, Time asked);

    // keeper_arrivals.cpp
    void hear(Step& step, const SignedLetter& letter, const Transfer& transfer);
    void decide_on(Step& step, const SignedLetter& letter, Examination examination);
    std::optional<std::string> objection_to_heading(const SignedLetter& letter) const;
    std::optional<Grounds> objection_to_bundle(const SignedLetter& letter, const agent::Bundle& bundle, Time now);
    bool has_room(const Transfer& transfer);
    bool is_within_share(const std::string& account);
    void put_off(Step& step, const SignedLetter& letter);
    void reject(Step& step, const SignedLetter& letter, const Grounds& grounds);
    void take_in(Step& step, const SignedLetter& letter, agent::Bundle bundle, uint64_t memory);
    void enqueue(Step& step, const Holding& holding, const agent::Bundle& bundle);
    void count_ballots(Step& step, const Holding& latest, const agent::Charter& charter);

    // keeper_visits.cpp
    void start_visits(Step& step);
    std::vector<HoldingId> candidates(uint64_t running);
    bool start_visit(Step& step, Holding holding);
    void end_visit(Step& step, Holding holding, const VisitResult& result);
    void send_away_due(Step& step);
    void turn_out(Step& step, const Holding& holding);
    void send_away(Step& step, const Holding& holding, agent::Bundle bundle);
    void refuse(Step& step, const Holding& holding, agent::Bundle bundle, agent::Findings findings) const;
    void leave_in_cabinets(Step& step, const VisitResult& result, agent::Findings& findings);

    const HostSettings& settings_;
    Store& store_;
    Trust trust_;
    Time up_since_;
};

/// When a tick will next have something to do.
std::optional<Time> next_due(Store& store);
/// Has a journey's agents sent away, and stopped if they are running. Returns how many there are.
size_t recall_holdings(Database& records, const JourneyId& journey, std::string_view why);

}  // namespace weir::host
