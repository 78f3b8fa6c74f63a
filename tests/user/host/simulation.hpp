// A whole fleet in one process: real keepers, stores and an owner's desk, with a mock carrier, clock and visits.
#pragma once

#include <list>
#include <random>

#include "tests/user/agent/fixture.hpp"
#include "user/agent/answer/answer.hpp"
#include "user/host/custody/desk.hpp"
#include "user/host/custody/keeper.hpp"

namespace weir::test {

class Simulation : public Fleet {
public:
    /// A mock visit counts this many packets in `totals`, adds 1 to the carried map `hops`, and costs this much.
    static constexpr uint64_t packets = 10, cost = 1000;

    struct Stay {
        host::VisitStart start;
        agent::Time saves, ends;
        host::Recall::Reason recall = host::Recall::Reason::none;
    };
    struct Node {
        host::HostSettings settings;
        std::optional<host::Store> store;
        std::optional<host::Keeper> keeper;  ///< Unless it is down.
        std::list<Stay> stays;
        size_t most_at_once = 0;
        std::vector<std::string> events;
        /// Changes what each visit gives.
        std::function<void(const host::VisitStart&, host::VisitResult&)> on_visit;
    };
    struct Weather {
        double loss = 0, repetition = 0;
        agent::Duration longest_delay{1};
    };

    explicit Simulation(const std::vector<std::string>& enrolled = {"a", "b", "c"}, unsigned seed = 1);

    Node& operator[](const std::string& name) { return nodes_.at(name); }
    void crash(const std::string& name);
    /// As SIGTERM does.
    void stop(const std::string& name);
    /// Starts it, or starts it again with its settings as they now are.
    void start(const std::string& name);
    /// Signs the next roster, and gives it to each host that is up.
    void change_roster(const std::function<void(agent::Roster&)>& change);

    /// The manifest gets a patience of 8s, unless it has one.
    agent::Bundle packed(const std::string& manifest) const;
    agent::JourneyId send(const agent::Bundle& packed, const agent::SecretKey* other_owner = nullptr);
    agent::JourneyId send(const std::string& manifest) { return send(packed(manifest)); }
    void apply(const std::string& name, host::Effects effects);
    /// Puts a letter in the carrier, as whoever has that key could.
    void post(const agent::PublicKey& from, const agent::PublicKey& to, host::Letter::Content content);
    void post_bundle(const agent::PublicKey& from, const agent::PublicKey& to, const agent::Bundle& bundle);

    void run_for(agent::Duration time);
    agent::Dossier dossier(const agent::JourneyId& journey) { return desk.open(journey).dossier; }
    agent::Answer answer(const agent::JourneyId& journey) { return agent::answer_from(dossier(journey), &owner, now); }
    /// Each receipt's signer and outcome, in order of name, such as "a visited, a rerouted, c visited".
    std::string story(const agent::JourneyId& journey);
    /// Each rejection's signer and cause.
    std::string rejections(const agent::JourneyId& journey);
    /// What is left to guard, send or run, on all the hosts.
    uint64_t unfinished();
    agent::PublicKey key(const std::string& name) const { return key_of(name).public_key(); }

    agent::Time now = agent::now();
    Weather weather;
    std::mt19937 random;
    bool is_owner_away = false;
    bool may_stick = false;  ///< Otherwise a part of a step that throws fails the test.
    /// Sees each letter as it is sent, may change it, and returns whether it goes.
    std::function<bool(host::SignedLetter&)> censor;
    /// What has come for keys that nobody here has.
    std::vector<host::SignedLetter> strays;
    host::Store desk_store{":memory:", {owner}};
    host::Desk desk{desk_store};

private:
    bool deliver(const host::SignedLetter& letter);
    void advance_stays(const std::string& name, Node& node);
    agent::Time next_event();

    std::map<std::string, Node> nodes_;
    std::multimap<agent::Time, host::SignedLetter> in_flight_;
    std::vector<host::SignedLetter> undelivered_;  ///< Their recipients are away.
};

/// The one number in the carried map `hops`.
uint64_t hops_in(const agent::Charter& charter, const agent::State& state);
void set_hops(const agent::Charter& charter, agent::State& state, uint64_t hops);

}  // namespace weir::test
