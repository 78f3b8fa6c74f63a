// A fleet with no carrier, store or kernel. Its hosts keep to the protocol, unless a test gives one a vice:
//
//     ScriptedFleet fleet(R"(itinerary = ["a", "b"])");
//     fleet["a"].is_dead = true;
//     const agent::Answer answer = fleet.answer();
#pragma once

#include <deque>

#include "tests/user/agent/fixture.hpp"
#include "user/agent/answer/answer.hpp"
#include "user/agent/route.hpp"

namespace weir::test {

/// Its agent has the results `total` and `sizes`, the carried `hops`, and the ring buffer `alarms`. A visit at stage N
/// sees 16 to the power of N packets, so each hex digit of the merged total counts one stage's visits.
class ScriptedFleet {
public:
    /// A visit that is about to be sealed and signed.
    struct Draft {
        agent::Entry entry;
        agent::Findings findings;
        agent::State carried;
    };

    struct Host {
        bool is_dead = false;
        bool is_slow = false;  ///< It is given up on, and then comes back.
        bool refuses = false;
        agent::Choice choice;

        std::function<void(Draft&)> lie;
        std::function<void(agent::State&)> miscount;
        std::function<void(agent::Blob& sealed)> misseal;
        std::function<void(agent::Bundle&)> meddle;  ///< Once it has signed.
        bool calls_next_dead = false;
        bool signs_twice = false;  ///< It also sends the agent straight home, under another entry.
        bool sends_receipts = true;
    };

    /// The hosts are "a" to "h".
    explicit ScriptedFleet(std::string_view manifest);
    /// Changes the charter of one that has not run, which is quicker than packing again.
    void amend(const std::function<void(agent::Charter&)>& change);

    Host& operator[](const std::string& name) { return hosts_[name]; }
    const agent::Charter& charter() const { return packed_.charter.body; }
    agent::HostIndex index_of(std::string_view host) const;
    uint32_t map(std::string_view name) const;
    const agent::SecretKey& key_of(const std::string& host) const { return fleet_.key_of(host); }
    const agent::SecretKey& owner() const { return fleet_.owner; }

    /// Runs it to its end, the first time.
    agent::Dossier& dossier();
    agent::Answer answer();
    agent::Answer answer(const agent::Dossier& heard) const { return agent::answer_from(heard, &owner(), time); }
    /// Each bundle that an honest host took in.
    const std::vector<agent::Bundle>& arrivals() const { return arrivals_; }

    /// An image of `total` or `hops`.
    static agent::MapImage counter(uint64_t count);
    static uint64_t count_in(const agent::MapImage& image);

    agent::Time time = agent::now();

private:
    using Seat = std::pair<agent::Leg, uint16_t>;  ///< A leg, and the stage of the vote that it counts.

    const agent::SecretKey& key_for(const agent::PublicKey& key) const;
    void hand_over(const agent::Bundle& bundle);
    void give_up(agent::Bundle bundle);
    void deliver(agent::Bundle bundle);
    void hold_ballot(agent::Bundle ballot, uint16_t stage);
    Draft draft_for(const agent::Bundle& bundle, const std::vector<agent::Bundle>& from, agent::Entry::Outcome outcome);
    agent::Testimony testimony_of(const agent::Bundle& bundle, const Draft& draft) const;
    void visit(agent::Bundle bundle, const std::vector<agent::Bundle>& from);
    void send_home(const agent::Bundle& bundle, agent::Entry::Outcome outcome);
    void depart(agent::Bundle bundle, Draft draft);
    const std::string& name_at(const agent::Leg& leg) const { return charter().hosts[leg.host()].name; }

    Fleet fleet_{{"a", "b", "c", "d", "e", "f", "g", "h"}};
    agent::Bundle packed_;
    std::map<std::string, Host> hosts_;
    std::optional<agent::Dossier> dossier_;
    std::deque<agent::Bundle> in_flight_, delayed_;
    std::vector<agent::Bundle> arrivals_;
    std::map<Seat, std::vector<agent::Bundle>> ballots_;
    std::set<agent::Leg> visited_;
    std::set<std::pair<agent::PublicKey, agent::Leg>> standbys_used_;
};

}  // namespace weir::test
