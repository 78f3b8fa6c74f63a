// The making of one answer, in the order of its parts.
#pragma once

#include "user/agent/amounts.hpp"
#include "user/agent/answer/answer.hpp"
#include "user/agent/answer/oracle.hpp"

namespace weir::agent::answering {

using Outcome = Entry::Outcome;

/// It borrows the dossier.
struct Inquiry {
    /// A hand-over that nothing has come of.
    struct Pending {
        size_t step;
        Leg to;
    };
    /// A homecoming with no flaw.
    struct Return {
        size_t step;
        const SaltedState* state;
    };

    /// Sorts the genuine from the forged, and links the entries into steps. Throws an `Error` if the launch is flawed.
    Inquiry(const Dossier& evidence, Time at);

    /// Does nothing for the owner, who is not on trial.
    void remark(std::optional<HostIndex> host, Standing standing, std::string text);
    bool has_tampered(const Step& step) const;
    std::optional<HostIndex> host_with(const PublicKey& key) const;
    std::string name(std::optional<HostIndex> host) const;
    /// The step itself, or if it is a sound rerouting, the one whose state it passes on.
    const Step& source_of(const Step& step) const;
    bool is_ballot(const Step& step) const;
    bool is_past_hope() const { return time > charter.expires + charter.patience; }

    const Dossier& dossier;
    const Charter& charter;
    Time time;
    Answer answer;
    Oracle oracle;

    std::map<PublicKey, HostIndex> host_by_key;
    std::vector<const Link*> sealed;                   ///< For each step, a link that has its findings, or null.
    std::map<Leg, std::vector<size_t>> steps_at;       ///< Those that are not unlawful, for the charter's legs.
    std::vector<std::vector<const Statement*>> words;  ///< Each host's genuine statements.
    std::vector<Return> returns;
    std::vector<Pending> pending;
};

Progress progress_in(const Inquiry& inquiry);
/// What the entries and statements show with no key: forks, reroutings, silence and spending.
void judge_conduct(Inquiry& inquiry);
/// Opens each step's findings, and holds them to its entry, the assertions and the oracle.
void judge_findings(Inquiry& inquiry, const SecretKey& owner);
/// Gives each planned visit at most one result, by a vote where there is one, and merges them.
void count_results(Inquiry& inquiry);
/// Finds the carried state as it was at the journey's end.
void find_carried(Inquiry& inquiry);

/// The host ran the agent or refused to, which it does only once for a leg.
inline bool is_decision(const Entry& entry) {
    return entry.outcome == Outcome::visited || entry.outcome == Outcome::refused;
}

bool carries_state(const Charter& charter);

}  // namespace weir::agent::answering
