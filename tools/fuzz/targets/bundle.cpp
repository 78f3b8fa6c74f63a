// Bundles as dishonest hosts could sign them. One that has no flaw hands on no more currency than it had, and gets a
// flaw when any bit of it is changed.
#include <algorithm>

#include "tools/fuzz/target.hpp"
#include "tools/fuzz/targets/fleet.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/route.hpp"

namespace weir::fuzz {
namespace {

/// An input names each parent by its place in the trail, since a digest would not survive a mutation.
agent::Digest parent_at(size_t place) { return {static_cast<uint8_t>(place)}; }

void sign_again(agent::Bundle& bundle) {
    bundle.charter.body.cargo = agent::digest_of_cargo(bundle.cargo);
    bundle.charter = agent::sign(bundle.charter.body, fuzzed_owner());
    const agent::JourneyId journey = bundle.journey();
    std::vector<agent::Digest> digests;
    for (auto& [entry, findings] : bundle.trail) {
        entry.body.journey = journey;
        for (agent::Digest& parent : entry.body.parents)
            if (parent[0] < digests.size()) parent = digests[parent[0]];
        if (entry->findings && !findings.empty()) entry.body.findings = agent::digest_of_findings(findings);
        const auto key = std::ranges::find(fuzzed_keys(), entry.signer, &agent::SecretKey::public_key);
        if (key != fuzzed_keys().end()) entry = agent::sign(entry.body, *key);
        digests.push_back(entry.digest());
    }
}

void require_changes_show(const agent::Bundle& bundle, Random& random) {
    const agent::Blob bytes = agent::Bundle::format.write(bundle);
    agent::Blob changed = bytes;
    changed[random.below(changed.size())] ^= 1 << random.below(8);
    agent::Bundle other;
    if (!accepts([&] { other = agent::read_bundle(changed, "bundle"); }) || agent::flaw_in(other)) return;
    require(other.to != bundle.to, "a bundle with a changed bit has no flaw");  // Else it is a sibling's copy.
}

bool run_bundle(Bytes input) {
    agent::Bundle bundle;
    if (!accepts([&] { bundle = agent::read_bundle(input, "bundle"); })) return false;
    require(std::ranges::equal(agent::Bundle::format.write(bundle), input), "a bundle has two encodings");
    sign_again(bundle);
    if (const auto flaw = agent::flaw_in(bundle)) {
        require_printable(*flaw);
        return false;
    }
    agent::ballot_of(bundle);
    for (const agent::Link& link : bundle.trail) {
        uint64_t left = bundle.charter->currency;
        for (const agent::Handover& handover : link.entry->next) {
            require(!__builtin_sub_overflow(left, handover.currency, &left), "an entry mints currency");
            require(handover.to.is_home() || agent::is_leg(bundle.charter.body, handover.to), "an entry leads nowhere");
        }
    }
    Random random(load<uint64_t>(agent::hash("fuzz", input).data()));
    require_changes_show(bundle, random);
    return true;
}

agent::Charter random_charter(Random& random) {
    using Kind = agent::Stage::Kind;
    agent::Charter charter{.name = "fuzzed", .currency = awkward_number(random)};
    for (const auto& [name, host] : fuzzed_roster().hosts) charter.hosts.push_back({name, host.key});
    for (size_t left = random.between(1, 3); left > 0; --left) {
        const auto first = static_cast<agent::HostIndex>(random.below(2));
        agent::Stage stage{one_of(random, {Kind::visit, Kind::vote, left == 1 ? Kind::clone : Kind::visit}), {first}};
        if (stage.kind != Kind::visit) stage.hosts = {first, 2, 3};
        if (random.percent(30)) stage.standbys = {4};
        charter.stages.push_back(std::move(stage));
    }
    return charter;
}

/// An honest journey, as far as it happens to get.
class Wanderer {
public:
    explicit Wanderer(Random& random)
        : random_(random), bundle_{.charter = {random_charter(random)}, .cargo = {1, 2}} {}

    agent::Bundle run() {
        add({.outcome = agent::Entry::Outcome::launched,
             .next = agent::divide(charter().currency, agent::legs_of_stage(charter(), 0))},
            fuzzed_owner().public_key());
        std::vector<size_t> parents{0};
        while (!last().next.front().to.is_home() && (parents.size() > 1 || random_.percent(85)))
            parents = step(parents);
        if (parents.size() > 1) bundle_.trail.pop_back();  // A ballot goes home alone.
        bundle_.to = last().next.front().to;
        return std::move(bundle_);
    }

private:
    const agent::Charter& charter() const { return bundle_.charter.body; }
    const agent::Entry& last() const { return bundle_.last_entry().body; }

    size_t add(agent::Entry entry, const agent::PublicKey& signer) {
        entry.state_in = entry.state_out = bundle_.state.digest();
        bundle_.trail.push_back({{std::move(entry), signer}});
        return bundle_.trail.size() - 1;
    }

    std::vector<size_t> step(const std::vector<size_t>& parents) {
        const std::vector<agent::Handover> next = last().next;
        if (agent::is_replica(charter(), next[0].to)) return {visit(parents, next[0]), visit(parents, next[1])};
        if (parents.size() > 1 || random_.percent(80)) return {visit(parents, next[0])};
        agent::Entry entry = agent::reroute(bundle_.last_entry(), next[0], agent::legs_past(charter(), next[0].to), {});
        entry.parents = {parent_at(parents[0])};
        return {add(std::move(entry), agent::PublicKey(bundle_.last_entry().signer))};
    }

    size_t visit(const std::vector<size_t>& parents, const agent::Handover& handover) {
        agent::Entry entry{.leg = handover.to, .spent = handover.currency / 4};
        for (const size_t parent : parents) entry.parents.push_back(parent_at(parent));
        const agent::Choice detour{agent::Choice::Kind::go_to,
                                   {static_cast<agent::HostIndex>(random_.below(fuzzed_hosts))}};
        entry.next =
            agent::divide(handover.currency - entry.spent,
                          agent::legs_after(charter(), entry.leg, random_.percent(20) ? detour : agent::Choice{}));
        return add(std::move(entry), charter().hosts[handover.to.host()].key);
    }

    Random& random_;
    agent::Bundle bundle_;
};

/// Most of a bundle's bytes are digests and signatures, so half of the changes are made to its fields.
void mutate_bundle(Octets& input, Random& random) {
    agent::Bundle bundle;
    if (random.percent(50) || !accepts([&] { bundle = agent::read_bundle(input, "bundle"); }) || bundle.trail.empty())
        return mutate_bytes(input, random);
    agent::Trail& trail = bundle.trail;
    const agent::Link other = random.pick(trail);
    auto& entry = trail[random.below(trail.size())].entry;
    switch (random.below(8)) {
    case 0: entry.body.outcome = static_cast<agent::Entry::Outcome>(random.below(7)); break;
    case 1: entry.body.spent = awkward_number(random); break;
    case 2: entry.body.parents.push_back(parent_at(random.below(trail.size()))); break;
    case 3: entry.body.leg.path.push_back(random.below(fuzzed_hosts + 1)); break;
    case 4: entry.body.next.push_back({other.entry->leg, 1, awkward_number(random)}); break;
    case 5: entry.body.next = other.entry->next; break;
    case 6: entry.signer = other.entry.signer; break;
    default: trail.push_back(other);
    }
    input = agent::Bundle::format.write(bundle);
}

Octets generate_bundle(Random& random) { return agent::Bundle::format.write(Wanderer(random).run()); }

const Target bundle_target("bundle", run_bundle, {generate_bundle, 16 << 10, mutate_bundle});

}  // namespace
}  // namespace weir::fuzz
