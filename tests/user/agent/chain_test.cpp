// Routes, the rules of a trail, and bundles.
#include "user/agent/chain.hpp"

#include <fmt/format.h>
#include <sodium.h>

#include "tests/support/test.hpp"
#include "tests/user/agent/scripted_fleet.hpp"
#include "user/agent/limits.hpp"

namespace weir::test::chains {
namespace {

using agent::Bundle;
using agent::Entry;
using agent::Leg;
using Outcome = Entry::Outcome;

void routes() {
    using Kind = agent::Stage::Kind;
    using enum agent::Choice::Kind;
    using Legs = std::vector<Leg>;
    const agent::Charter charter{
        .hosts = std::vector<agent::Destination>(6),
        .stages = {{Kind::visit, {0}, {4, 5}}, {Kind::vote, {1, 2, 3}}, {Kind::clone, {0, 1}}}};
    const Legs home{Leg{}}, replicas{{1, {1}}, {1, {2}}, {1, {3}}};
    const Leg first{0, {0}};
    expect(legs_after(charter, first) == replicas, "each replica to get it");
    expect(legs_after(charter, {2, {1}}) == home && legs_after(charter, first, {go_home}) == home, "home");
    expect(legs_after(charter, first, {go_to, {2, 3}}) == Legs{{0, {0, 2}}, {0, {0, 3}, true}},
           "a detour and an errand");
    expect(legs_after(charter, {0, {0, 2}}) == replicas && legs_after(charter, {0, {0, 3}, true}) == home,
           "only the detour to go on");
    for (const std::vector<agent::HostIndex>& hosts : {std::vector<agent::HostIndex>{2, 2}, {6}, {}})
        expect(legs_after(charter, first, {go_to, hosts}) == replicas, "a bad choice to be passed over");
    expect(legs_after(charter, {0, std::vector<agent::HostIndex>(1 + agent::max_detours)}, {go_to, {1}}) == replicas,
           "detours to end");
    expect(legs_after(charter, replicas[0], {go_to, {5}}) == legs_of_stage(charter, 2), "replicas to make no detour");
    expect(legs_past(charter, first) == replicas && legs_past(charter, replicas[0]) == home, "no vote from the absent");
    expect(
        standbys_for(charter, first) == Legs{{0, {4}}, {0, {5}}} && standbys_for(charter, {0, {4}}) == Legs{{0, {5}}},
        "standbys in turn");
    for (const Leg& leg : {Leg{}, {3, {0}}, {0, {1}}, {0, {0, 6}}, {0, {0}, true}})
        expect(!is_leg(charter, leg), "no such leg");
    const auto shares = divide(11, replicas);
    expect(shares[0].currency == 5 && shares[1].currency == 3 && shares[2].currency == 3,
           "all the currency to be shared");
}

/// Its last entry is changed, and signed again.
struct Breach {
    const char* name;
    size_t trail_size;  ///< Picks one of the journey's hand-overs.
    void (*change)(Entry&);
    const char* flaw;
    const char* signer = nullptr;  ///< If it is another.
};

// a visits and gives up on b; c, d and e vote; f counts; g is last.
constexpr size_t visit = 2, rerouting = 3, count = 6;

const Breach breaches[] = {
    {"another journey's entry", visit, [](Entry& entry) { ++entry.journey[0]; }, "is from another journey"},
    {"another host's entry", visit, [](Entry&) {}, "is not signed by the host that it is about", "c"},
    {"a launch by a host", visit, [](Entry& entry) { entry.outcome = Outcome::launched; }, "is not signed by the host"},
    {"no parent", visit, [](Entry& entry) { entry.parents.clear(); }, "follows nothing"},
    {"an unknown parent", visit, [](Entry& entry) { ++entry.parents[0][0]; }, "follows an entry that is missing"},
    {"a visit that was not handed over", visit, [](Entry& entry) { entry.leg.path.push_back(0); }, "was never handed"},
    {"another state", visit, [](Entry& entry) { ++entry.state_in[0]; }, "starts from a state that it was not sent"},
    {"more currency", visit, [](Entry& entry) { ++entry.next[0].currency; }, "hands on currency that it lacks"},
    {"a skipped stage", visit, [](Entry& entry) { entry.next[0].to = {4, {6}}; }, "against its itinerary"},
    {"nowhere to go", visit, [](Entry& entry) { entry.next.clear(); }, "against its itinerary"},
    {"a wrong attempt", visit, [](Entry& entry) { ++entry.next[0].attempt; }, "misnumbers a hand-over"},
    {"a refusal that changes the state", visit, [](Entry& entry) { entry.outcome = Outcome::refused; }, "did not run"},
    {"no decision, with no vote", visit, [](Entry& entry) { entry.outcome = Outcome::undecided; }, "no vote to decide"},
    {"another's rerouting", rerouting, [](Entry&) {}, "reroutes what another handed over", "c"},
    {"a rerouting that spends", rerouting, [](Entry& entry) { entry.spent = 1; }, "changes the agent as it reroutes"},
    {"a rerouting to one replica", rerouting, [](Entry& entry) { entry.next.resize(1); }, "reroutes the agent against"},
    {"a rerouting with a result", rerouting, [](Entry& entry) { entry.findings.emplace(); }, "changes the agent as it"},
    {"one vote", count, [](Entry& entry) { entry.parents.pop_back(); }, "goes on with too few votes"},
    {"one vote twice", count, [](Entry& entry) { entry.parents[1] = entry.parents[0]; }, "counts a vote twice"},
};

ScriptedFleet& travelled() {
    static ScriptedFleet fleet = [] {
        ScriptedFleet made(R"(itinerary = ["a", "b", { vote = ["c", "d", "e"] }, "f", "g"])");
        made["b"].is_slow = true;
        made.dossier();
        return made;
    }();
    return fleet;
}

Bundle arrival_with(size_t trail_size) {
    for (const Bundle& bundle : travelled().arrivals())
        if (bundle.trail.size() == trail_size) return bundle;
    fail_test("no such hand-over");
}

void check(const Breach& breach) {
    Bundle bundle = arrival_with(breach.trail_size);
    agent::Signed<Entry>& last = bundle.trail.back().entry;
    breach.change(last.body);
    last = sign(last.body, travelled().key_of(breach.signer ? breach.signer : name_of(bundle.charter, last.signer)));
    expect_contains(flaw_in(bundle).value_or("no flaw"), breach.flaw);
}

void bundles() {
    const auto flaw_after = [](const std::function<void(Bundle&)>& change) {
        Bundle bundle = arrival_with(count);
        change(bundle);
        return flaw_in(bundle).value_or("no flaw");
    };
    expect_equal(flaw_after([](Bundle& bundle) { bundle = agent::read_bundle(Bundle::format.write(bundle), "it"); }),
                 "no flaw");
    expect_contains(flaw_after([](Bundle& bundle) { ++bundle.charter.body.ceiling; }), "its manifest was changed");
    expect_contains(flaw_after([](Bundle& bundle) { ++bundle.nonce[0]; }), "is from another journey");
    expect_contains(flaw_after([](Bundle& bundle) { bundle.trail.clear(); }), "has no trail");
    expect_contains(flaw_after([](Bundle& bundle) { bundle.trail.pop_back(); }), "does not lead to the last");
    expect_contains(flaw_after([](Bundle& bundle) { bundle.trail.push_back(bundle.trail[1]); }), "is there twice");
    expect_contains(flaw_after([](Bundle& bundle) { bundle.to = {}; }), "misaddressed");

    const Bundle sent = travelled().dossier().sent;
    expect(agent::launch(sent, travelled().owner()).journey() != sent.journey(), "each sending to be a journey");
    expect(!ballot_of(arrival_with(rerouting)) && ballot_of(arrival_with(rerouting + 1)) == Leg{2, {2}}, "c's ballot");
}

/// A point of order 2 is added to the key. Half of its signatures still hold, but nothing can be sealed to it.
void an_owner_who_cannot_be_sealed_to() {
    agent::PublicKey order_two, twisted;
    order_two.bytes.fill(0xff);
    order_two.bytes.front() = 0xec;
    order_two.bytes.back() = 0x7f;
    const agent::SecretKey& owner = travelled().owner();
    expect_equal(crypto_core_ed25519_add(twisted.bytes.data(), owner.public_key().bytes.data(), order_two.bytes.data()),
                 0);
    agent::Blob secret(owner.seed().begin(), owner.seed().end());
    secret.insert(secret.end(), twisted.bytes.begin(), twisted.bytes.end());
    Bundle bundle{{travelled().charter(), twisted}, travelled().dossier().sent.cargo};
    while (!bundle.charter.is_genuine()) {
        ++bundle.charter.body.ceiling;
        const agent::Digest digest = bundle.charter.digest();
        crypto_sign_detached(bundle.charter.signature.data(), nullptr, digest.data(), digest.size(), secret.data());
    }
    expect_contains(flaw_in(bundle).value_or("no flaw"), "nothing can be sealed to its owner's key");
}

const Suite suite("chain", [] {
    Cases cases = rows(breaches, check);
    cases.push_back({"routes", routes});
    cases.push_back({"bundles", bundles});
    cases.push_back({"an owner who cannot be sealed to", an_owner_who_cannot_be_sealed_to});
    return cases;
});

}  // namespace
}  // namespace weir::test::chains
