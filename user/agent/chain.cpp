#include "user/agent/chain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/amounts.hpp"
#include "user/agent/limits.hpp"
#include "user/agent/route.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

using Outcome = Entry::Outcome;

constexpr const char* missing_parent = "follows an entry that is missing or out of order";

bool goes_to(const Entry& entry, const std::vector<Leg>& legs) {
    return std::ranges::equal(entry.next, legs, {}, &Handover::to);
}

bool hands_on_at_most(const Entry& entry, uint64_t currency) {
    return std::ranges::none_of(
        entry.next, [&](const Handover& one) { return __builtin_sub_overflow(currency, one.currency, &currency); });
}

/// The choice that would have led to its hand-overs, if they are detours.
Choice detours_of(const Entry& entry) {
    Choice choice{Choice::Kind::go_to};
    for (const Handover& handover : entry.next)
        if (!handover.to.is_home()) choice.hosts.push_back(handover.to.host());
    return choice;
}

/// Ballots' trails are merged, so one replica could otherwise leave no room for the others.
size_t replica_share(const Charter& charter, const Leg& leg) {
    return max_bundle_size / 2 / charter.stages[leg.stage].hosts.size();
}

std::optional<std::string> flaw_in_state(const Charter& charter, const SaltedState& state) try {
    for (const auto& [index, image] : state.maps) {
        if (index >= charter.maps.size() || charter.maps[index].role != MapTerms::Role::carried)
            return "its state holds a map that is not carried";
        entries_in(image, charter.maps[index]);
    }
    return std::nullopt;
} catch (const Error& error) {
    return fmt::format("its state is malformed: {}", error.what());
}

}  // namespace

std::optional<Chain::Fault> Chain::add(const Signed<Entry>& entry) {
    using enum Fault::Kind;
    const Digest digest = entry.digest();
    const Signed<Entry>* known = find(digest);
    if (known && known->signature == entry.signature) return std::nullopt;
    if (!entry.signer.has_signed(digest, entry.signature)) return Fault{forged, "was changed after it was signed"};
    if (entry->journey != journey_) return Fault{forged, "is from another journey"};
    if (!has_right_signer(entry)) return Fault{forged, "is not signed by the host that it is about"};
    Parents parents;
    for (const Digest& parent : entry->parents)
        if (!parents.emplace_back(find(parent))) return Fault{orphaned, missing_parent};
    if (const char* rule = broken_rule(entry, parents)) return Fault{unlawful, rule};
    entries_.emplace(digest, &entry);
    return std::nullopt;
}

std::optional<std::string> Chain::add(const Trail& trail, const Leg& to, const SaltedState& state) {
    if (trail.empty()) return "it has travelled, and has no trail";
    if (auto flaw = add_all(trail)) return flaw;
    const Entry& last = trail.back().entry.body;
    if (!last.handover_to(to)) return "its trail was cut short, or it is misaddressed";
    if (state.digest() != last.state_out) return "its state is not what was signed";
    return flaw_in_state(charter_.body, state);
}

std::optional<std::string> Chain::add_all(const Trail& trail) {
    std::set<Digest> seen, loose_ends;
    for (const auto& [entry, findings] : trail) {
        const auto flaw = [&, &signer = entry.signer](std::string_view cause) {
            return fmt::format("entry {} of its trail, by {}, {}", seen.size() + 1, name_of(charter_, signer), cause);
        };
        const Digest digest = entry.digest();
        if (seen.contains(digest)) return flaw("is there twice");
        if (const auto fault = add(entry)) return flaw(fault->cause);
        // The chain may know a parent from another trail.
        for (const Digest& parent : entry->parents) {
            if (!seen.contains(parent)) return flaw(missing_parent);
            loose_ends.erase(parent);
        }
        if (!findings.empty() && entry->findings != digest_of_findings(findings)) return flaw("has an altered result");
        if (findings.empty() && entry->findings && !entry->sent_findings_home) return flaw("has lost its result");
        if (is_replica(charter_.body, entry->leg) && findings.size() > replica_share(charter_.body, entry->leg))
            return flaw("has more than a replica's share of the bundle");
        if (entry->outcome == Outcome::launched && !seen.empty()) return flaw("is a second launch");
        seen.insert(digest);
        loose_ends.insert(digest);
    }
    if (loose_ends.size() > 1) return "its trail holds an entry that does not lead to the last";
    return std::nullopt;
}

const Signed<Entry>* Chain::find(const Digest& digest) const {
    const auto found = entries_.find(digest);
    return found == entries_.end() ? nullptr : found->second;
}

const Signed<Entry>& Chain::source_of(const Signed<Entry>& entry) const {
    const Signed<Entry>* source = &entry;
    while (source->body.outcome == Outcome::rerouted) source = find(source->body.parents[0]);
    return *source;
}

bool Chain::is_ballot(const Signed<Entry>& entry) const { return casts_vote(charter_.body, source_of(entry).body); }

bool Chain::has_right_signer(const Signed<Entry>& entry) const {
    if (entry->outcome == Outcome::launched) return entry.signer == charter_.signer;
    if (entry->outcome == Outcome::rerouted)
        return entry.signer == charter_.signer || std::ranges::count(charter_->hosts, entry.signer, &Destination::key);
    return is_leg(charter_.body, entry->leg) && entry.signer == charter_->hosts[entry->leg.host()].key;
}

const char* Chain::broken_rule(const Signed<Entry>& entry, const Parents& parents) const {
    if (entry->outcome == Outcome::launched) return broken_launch(entry.body);
    if (parents.empty()) return "follows nothing";
    uint64_t currency = 0;
    for (const Signed<Entry>* parent : parents) {
        const Handover* handover = parent->body.handover_to(entry->leg);
        if (!handover || entry->leg.is_home()) return "was never handed the agent";
        // Forks can bring the same currency twice.
        currency += std::min(handover->currency, charter_->currency - currency);
    }
    if (entry->outcome == Outcome::rerouted) return broken_rerouting(entry, parents);
    const char* rule = broken_arrival(entry.body, parents);
    return rule ? rule : broken_departure(entry.body, currency);
}

const char* Chain::broken_launch(const Entry& entry) const {
    const bool is_right = entry.parents.empty() && entry.leg == Leg{} &&
                          entry.next == divide(charter_->currency, legs_of_stage(charter_.body, 0));
    return is_right ? nullptr : "does not start the itinerary";
}

const char* Chain::broken_rerouting(const Signed<Entry>& entry, const Parents& parents) const {
    const Signed<Entry>& parent = *parents[0];
    if (parents.size() > 1 || parent.signer != entry.signer) return "reroutes what another handed over";
    if (entry->state_in != parent->state_out || entry->state_out != parent->state_out || entry->spent != 0 ||
        entry->findings)
        return "changes the agent as it reroutes it";
    const Handover& given_up = *parent->handover_to(entry->leg);
    const auto is_sent = [&](const std::vector<Leg>& legs) {
        return entry->next == divide(given_up.currency, legs, given_up.attempt + 1);
    };
    const bool is_allowed = is_sent({Leg{}}) || is_sent(legs_past(charter_.body, entry->leg)) ||
                            std::ranges::any_of(standbys_for(charter_.body, entry->leg),
                                                [&](const Leg& standby) { return is_sent({standby}); });
    return is_allowed ? nullptr : "reroutes the agent against its itinerary";
}

const char* Chain::broken_arrival(const Entry& entry, const Parents& parents) const {
    const bool goes_on = entry.outcome == Outcome::visited || entry.outcome == Outcome::refused;
    if (entry.outcome == Outcome::undecided && !is_ballot(*parents[0])) return "has no vote to decide";
    if (parents.size() == 1 && !(goes_on && is_ballot(*parents[0])))
        return entry.state_in == parents[0]->body.state_out ? nullptr : "starts from a state that it was not sent";

    const uint16_t stage = source_of(*parents[0])->leg.stage;
    std::set<PublicKey> voters;
    for (const Signed<Entry>* parent : parents)
        if (!is_ballot(*parent) || source_of(*parent)->leg.stage != stage || !voters.insert(parent->signer).second)
            return "counts a vote twice, or one from another stage";
    return goes_on && voters.size() < charter_->stages[stage].quorum() ? "goes on with too few votes" : nullptr;
}

const char* Chain::broken_departure(const Entry& entry, uint64_t currency) const {
    const Charter& charter = charter_.body;
    // Whether it spent more than it had is for the owner to judge.
    if (!hands_on_at_most(entry, left_of(currency, entry.spent))) return "hands on currency that it lacks";
    if (std::ranges::any_of(entry.next, [](const Handover& one) { return one.attempt != 1; }))
        return "misnumbers a hand-over";
    if (entry.outcome != Outcome::visited && entry.state_out != entry.state_in)
        return "changes an agent that it did not run";
    const bool is_allowed =
        goes_to(entry, {Leg{}}) ||
        (entry.outcome == Outcome::refused && goes_to(entry, legs_past(charter, entry.leg))) ||
        (entry.outcome == Outcome::visited && (goes_to(entry, legs_after(charter, entry.leg)) ||
                                               goes_to(entry, legs_after(charter, entry.leg, detours_of(entry)))));
    return is_allowed ? nullptr : "sends the agent against its itinerary";
}

std::string name_of(const Signed<Charter>& charter, const PublicKey& key) {
    const auto host = std::ranges::find(charter->hosts, key, &Destination::key);
    return host != charter->hosts.end() ? host->name : key == charter.signer ? "the owner" : "a stranger";
}

std::optional<std::string> flaw_in(const Bundle& bundle) {
    if (!bundle.charter.is_genuine()) return "its manifest was changed after it was signed";
    if (!bundle.owner().is_usable()) return "nothing can be sealed to its owner's key";
    if (digest_of_cargo(bundle.cargo) != bundle.charter->cargo) return "its programs are not those that were signed";
    if (bundle.trail.empty() && encode(bundle.nonce, bundle.state, bundle.to) == encode(Nonce{}, SaltedState{}, Leg{}))
        return std::nullopt;
    if (bundle.trail.size() > max_trail) return fmt::format("its trail has over {} entries", max_trail);
    return Chain(bundle.charter, bundle.journey()).add(bundle.trail, bundle.to, bundle.state);
}

std::optional<Leg> ballot_of(const Bundle& bundle) {
    // A rerouting has one parent and everything leads to the last entry, so its parent is just before it.
    const auto source = std::find_if(bundle.trail.rbegin(), bundle.trail.rend(),
                                     [](const Link& link) { return link.entry->outcome != Outcome::rerouted; });
    if (source == bundle.trail.rend() || !casts_vote(bundle.charter.body, source->entry.body)) return std::nullopt;
    return source->entry->leg;
}

}  // namespace weir::agent
