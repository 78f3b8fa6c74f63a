// An owner's side of the protocol: the guard of the first hop, and the keeper of all that comes home. Like a `Keeper`,
// it has no clock or carrier. Several commands can have one store open at once.
#pragma once

#include "user/host/custody/step.hpp"

namespace weir::host {

/// A `Dossier`, and how much of the store it has.
struct OpenDossier {
    JourneyId journey{};
    agent::Dossier dossier;
    uint64_t read_up_to = 0;
};

class Desk {
public:
    struct Journey {
        JourneyId id{};
        std::string name;
        Time expires;
        WEIR_FIELDS(id, name, expires)
    };

    /// It borrows the store.
    explicit Desk(Store& store) : store_(store) {}

    /// Requires that it has just been launched, by one of the store's keys.
    Effects send(const agent::Bundle& launched, Time now);
    Effects receive(const SignedLetter& letter, Time now);
    Effects tick(Time now);
    /// After a time in which the carrier did not work.
    Effects resume(Time now);
    /// Forgets journeys a year after they expire.
    Effects sweep(Time now);

    Effects inquire(const JourneyId& journey, std::span<const agent::HostIndex> hosts, Time now);
    Effects cancel(const JourneyId& journey, Time now);

    /// From the latest back.
    std::vector<Journey> journeys();
    /// The latest with that name, or the one whose id starts so, or for nothing the latest of all. Else an `Error`.
    JourneyId find(const std::string& which);
    OpenDossier open(const JourneyId& journey);
    /// Returns whether there was anything new.
    bool update(OpenDossier& open);

    /// The hosts that have been sent the agent from here and have not taken it, with what each last said.
    std::map<PublicKey, Reply::Status> untaken(const JourneyId& journey);
    /// Those that have not acknowledged its cancellation.
    std::vector<PublicKey> uncancelled(const JourneyId& journey);

private:
    using Evidence = std::variant<agent::Homecoming, agent::Link, agent::Signed<agent::Statement>>;

    /// Null if it was not sent from here, or if `party` is given and has no part in it.
    const agent::Bundle* sent(const JourneyId& journey, const PublicKey* party = nullptr);
    bool keep(const JourneyId& journey, const PublicKey& sender, const Digest& id, const Evidence& evidence,
              Time time = {});
    bool keep_statement(const PublicKey& sender, const agent::Signed<agent::Statement>& statement);

    void hear(Step& step, const SignedLetter& letter, const Transfer& transfer);
    void hear(Step& step, const SignedLetter& letter, const Reply& reply);
    void hear(Step& step, const SignedLetter& letter, const agent::Link& receipt);
    void hear(Step& step, const SignedLetter& letter, const agent::Signed<agent::Statement>& statement);
    void hear(Step& step, const SignedLetter& letter, const Thanks& thanks);

    Store& store_;
    JourneyId cached_journey_{};
    std::optional<agent::Bundle> cached_;
};

}  // namespace weir::host
