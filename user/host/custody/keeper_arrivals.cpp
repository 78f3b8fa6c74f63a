// From a `Transfer` to a place in the queue, by way of a vote if it is a ballot.

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/chain.hpp"
#include "user/agent/vote.hpp"
#include "user/host/custody/keeper.hpp"
#include "user/host/custody/outbox.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

const Transfer& transfer_in(const SignedLetter& letter) { return std::get<Transfer>(letter->content); }

/// Long enough for a replica that had to wait for each standby in turn.
Duration wait_for_ballots(const agent::Charter& charter, const agent::Stage& stage) {
    return charter.stay.time + charter.patience * (2 + stage.standbys.size());
}

/// Two agents that would meet have the same. One on its way to a rendezvous meets nobody.
std::optional<std::string> meeting_place(const agent::Bundle& bundle, const agent::MapTerms& map) {
    const auto& rendezvous = bundle.charter->rendezvous;
    if (!rendezvous) return map.place;
    if (!agent::is_rendezvous(bundle.charter.body, bundle.to)) return std::nullopt;
    const auto [one, other] = std::minmax(bundle.owner(), rendezvous->partner);
    return fmt::format("{} {} {}", map.place, one.text(), other.text());
}

/// Each entry once, and still after its parents.
agent::Trail merged_trail(std::vector<agent::Bundle>& ballots) {
    agent::Trail trail;
    std::set<Digest> seen;
    for (agent::Bundle& ballot : ballots)
        for (agent::Link& link : ballot.trail)
            if (seen.insert(link.entry.digest()).second) trail.push_back(std::move(link));
    return trail;
}

}  // namespace

Examination examine(Bytes bytes) try {
    agent::Bundle bundle = agent::read_bundle(bytes, "the bundle");
    if (auto flaw = agent::flaw_in(bundle)) return {.flaw = std::move(*flaw)};
    if (bundle.trail.empty()) return {.flaw = "it was never launched"};
    return {std::move(bundle)};
} catch (const Error& error) {
    return {.flaw = error.what()};
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Transfer& transfer) {
    if (answer_again(step, letter, transfer.ticket, transfer.asked)) return;
    if (!trust_.has_time_for(letter.signer, step.now)) return put_off(step, letter);
    if (const auto cause = objection_to_heading(letter)) return reject(step, letter, {*cause});
    if (!has_room(transfer)) return put_off(step, letter);
    step.effects.wants_examination = true;
}

std::optional<std::string> Keeper::objection_to_heading(const SignedLetter& letter) const {
    const Transfer& transfer = transfer_in(letter);
    if (auto cause = trust_.objection_to(transfer.owner)) return cause;
    if (letter.signer != transfer.owner && !trust_.is_host(letter.signer))
        return "it was sent by a key that is revoked, or is not in this host's roster";
    if (transfer.bundle.size() > settings_.limits.bundle)
        return fmt::format("it is over this host's limit of {} bytes", settings_.limits.bundle);
    return std::nullopt;
}

bool Keeper::has_room(const Transfer& transfer) {
    const HostLimits& limits = settings_.limits;
    const std::string& account = trust_.welcome_for(transfer.owner)->name;
    const auto [all, own] = *store_.row<std::tuple<uint64_t, uint64_t>>(
        "SELECT count(*), sum(account = ?) FROM holdings WHERE state IN ('ballot', 'waiting', 'running', 'leaving')",
        account);
    // Records outlast the queue, and strangers' must not crowd out everyone else.
    const uint64_t max_store = trust_.is_named_owner(transfer.owner) ? limits.store : limits.store / 2;
    return all < limits.queue && own < limits.share && is_within_share(account) &&
           store_.bytes_used() + transfer.bundle.size() <= max_store;
}

bool Keeper::is_within_share(const std::string& account) {
    const HostLimits& limits = settings_.limits;
    return store_.number("SELECT bytes FROM shares WHERE account = ?", account) <=
           limits.store / limits.queue * limits.share;
}

void Keeper::put_off(Step& step, const SignedLetter& letter) {
    const Transfer& transfer = transfer_in(letter);
    if (!trust_.may_answer(letter.signer, step.now)) return;
    step.answer(letter, Reply{transfer.ticket, transfer.asked, Reply::Status::busy});
    step.log("busy", transfer.journey, {{"sender", letter.signer.text()}});
}

void Keeper::reject(Step& step, const SignedLetter& letter, const Grounds& grounds) {
    constexpr uint64_t max_kept = 4096;
    const Transfer& transfer = transfer_in(letter);
    if (!trust_.may_answer(letter.signer, step.now)) return;
    const std::string cause = grounds.cause.substr(0, agent::max_reason_size);
    const auto statement =
        agent::sign(agent::Statement{transfer.journey, agent::Statement::Kind::rejects, step.now, up_since_,
                                     letter.signer, cause, transfer.owner, grounds.is_flaw},
                    store_.key(letter->recipient));
    step.answer(letter, Reply{transfer.ticket, transfer.asked, Reply::Status::rejected, statement});
    step.log("rejected", transfer.journey, {{"sender", letter.signer.text()}, {"cause", cause}});
    if (letter.signer == transfer.owner || !trust_.is_named_owner(transfer.owner)) return;
    // Only what a host of the fleet brought about is worth keeping.
    if (!trust_.is_host(letter.signer) ||
        store_.number("SELECT count(*) FROM outbox WHERE kind = ?", outbox::Kind::rejection) >= max_kept)
        return step.send(letter->recipient, transfer.owner, statement);
    outbox::post(step, {outbox::Kind::rejection,
                        transfer.journey,
                        letter->recipient,
                        {transfer.owner, statement},
                        step.now + kept_after_expiry});
}

Effects Keeper::admit(const SignedLetter& letter, Examination examination, Time now) {
    return step_with(now, [&](Step& step) {
        if (!step.attempt(transfer_in(letter).journey, [&] { decide_on(step, letter, std::move(examination)); }))
            put_off(step, letter);
    });
}

void Keeper::decide_on(Step& step, const SignedLetter& letter, Examination examination) {
    if (answer_again(step, letter, transfer_in(letter).ticket, transfer_in(letter).asked)) return;
    if (!examination.bundle)
        return examination.flaw.empty() ? put_off(step, letter) : reject(step, letter, {examination.flaw, true});
    if (const auto grounds = objection_to_bundle(letter, *examination.bundle, step.now))
        return reject(step, letter, *grounds);
    take_in(step, letter, std::move(*examination.bundle), examination.memory);
}

std::optional<Keeper::Grounds> Keeper::objection_to_bundle(const SignedLetter& letter, const agent::Bundle& bundle,
                                                           Time now) {
    constexpr uint64_t max_forks = 64;
    constexpr std::chrono::hours clock_slack{1};
    const Transfer& transfer = transfer_in(letter);
    const agent::Charter& charter = bundle.charter.body;
    if (bundle.to.is_home() || charter.hosts[bundle.to.host()].key != letter->recipient)
        return Grounds{"it is addressed to another host", true};
    if (bundle.last_entry().signer != letter.signer)
        return Grounds{"it is a replay, by a key that did not hand it over", true};
    if (transfer.journey != bundle.journey() || transfer.owner != bundle.owner() ||
        transfer.ticket != ticket_for(bundle.last_entry().digest(), bundle.to))
        return Grounds{"it is not the agent that its letter names", true};
    if (auto cause = trust_.objection_to(bundle.charter)) return Grounds{*cause};
    if (now >= charter.expires) return Grounds{"it has expired"};
    if (charter.expires > now + agent::max_lifetime + clock_slack)
        return Grounds{fmt::format("it would live for over {} days", agent::max_lifetime.count())};
    if (bundle.trail.size() + 2 > agent::max_trail) return Grounds{"its trail has no room for another entry"};
    // A sender can make up any number of legs, as detours.
    const auto [all, alike] = *store_.row<std::tuple<uint64_t, uint64_t>>(
        "SELECT count(*), sum(leg = ?) FROM holdings CROSS JOIN arrivals ON id = holding"
        " WHERE journey = ? AND sender = ?",
        bundle.to, transfer.journey, letter.signer);
    if (all >= agent::max_trail || alike >= max_forks) return Grounds{"it has come this way too often"};
    return std::nullopt;
}

void Keeper::take_in(Step& step, const SignedLetter& letter, agent::Bundle bundle, uint64_t memory) {
    const Transfer& transfer = transfer_in(letter);
    const agent::Charter& charter = bundle.charter.body;
    const Welcome& welcome = *trust_.welcome_for(bundle.owner());
    const JourneyId& journey = transfer.journey;
    if (!store_.number("SELECT 1 FROM journeys WHERE id = ?", journey))
        store_.run("INSERT INTO journeys (id, name, owner, account, expires, parcel) VALUES (?, ?, ?, ?, ?, ?)",
                   journey, charter.name, bundle.owner(), welcome.name, charter.expires,
                   store_.wrap(journey, agent::encode(bundle.charter), welcome.name));

    const auto ballot = agent::ballot_of(bundle);
    const auto vote = ballot ? std::optional(ballot->stage) : std::nullopt;
    const auto voter = ballot ? std::optional(ballot->host()) : std::nullopt;
    const bool is_repeat =
        store_.number("SELECT 1 FROM holdings WHERE journey = ? AND leg = ? AND (is_visit OR (vote = ? AND voter = ?))",
                      journey, bundle.to, vote, voter);
    const HoldingId id = store_.number(
        "INSERT INTO holdings (journey, leg, account, domain, parents, currency, memory, size, parcel, arrived, vote,"
        " voter, state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'ballot') RETURNING id",
        journey, bundle.to, welcome.name, welcome.domain, std::vector{bundle.last_entry().digest()},
        bundle.last_entry()->handover_to(bundle.to)->currency, std::min(memory, welcome.policy.max_memory),
        transfer.bundle.size(), store_.wrap(journey, transfer.bundle), step.now, vote, voter);
    store_.run("INSERT INTO arrivals VALUES (?, ?, ?, ?)", transfer.ticket, id, letter.signer, letter->recipient);
    step.answer(letter, Reply{transfer.ticket, transfer.asked, Reply::Status::holding});
    step.log(
        "arrived", journey,
        {{"agent", charter.name}, {"owner", welcome.name}, {"from", agent::name_of(bundle.charter, letter.signer)}});

    const Holding holding = holding_with(store_, id);
    if (is_repeat)
        return depart(step, holding, std::move(bundle), {agent::Entry::Outcome::repeated}, settings_.limits.bundle);
    if (is_cancelled(journey, bundle.owner())) recall_holdings(store_, journey, "cancelled");
    if (ballot) return count_ballots(step, holding, charter);
    enqueue(step, holding, bundle);
}

void Keeper::enqueue(Step& step, const Holding& holding, const agent::Bundle& bundle) {
    step.store.run("UPDATE holdings SET state = 'waiting', is_visit = 1, due = iif(recall = '', ?, 0) WHERE id = ?",
                   bundle.charter->expires, holding.id);
    const Welcome& welcome = *trust_.welcome_for(bundle.owner());
    const auto claim = [&](bool is_meeting, const std::string& place) {
        step.store.run("INSERT OR IGNORE INTO claims VALUES (?, ?, ?)", holding.id, is_meeting, place);
    };
    for (const agent::MapTerms& map : bundle.charter->maps) {
        if (map.role == agent::MapTerms::Role::cabinet && welcome.writes_cabinets.contains(map.place))
            claim(false, map.place);
        if (map.role == agent::MapTerms::Role::meeting && welcome.meets)
            if (const auto place = meeting_place(bundle, map)) claim(true, *place);
    }
}

/// If they agree, the latest takes the place of them all.
void Keeper::count_ballots(Step& step, const Holding& latest, const agent::Charter& charter) {
    const agent::Stage& stage = charter.stages[*latest.vote];
    const auto held = store_.rows<Holding>(
        "SELECT * FROM holdings WHERE journey = ? AND leg = ? AND vote = ? AND +state = 'ballot' ORDER BY id",
        latest.journey, latest.leg, latest.vote);
    // From the latest, or a liar could vote early and so shorten the wait for the honest.
    const Time closes = held.size() >= stage.hosts.size()
                            ? step.now
                            : std::min(latest.arrived + wait_for_ballots(charter, stage), charter.expires);
    for (const Holding& ballot : held)
        store_.run("UPDATE holdings SET due = iif(recall = '', ?, 0) WHERE id = ?", closes, ballot.id);
    if (held.size() < stage.quorum()) return;

    std::vector<agent::Bundle> ballots;
    std::vector<const agent::State*> states;
    std::vector<Digest> parents;
    uint64_t currency = 0;
    ballots.reserve(held.size());
    for (const Holding& ballot : held) {
        auto bundle = bundle_of(step, ballot);
        if (!bundle) return;
        states.push_back(&ballots.emplace_back(std::move(*bundle)).state.maps);
        parents.push_back(ballot.parents.front());
        currency = std::min(saturated_sum(currency, ballot.currency), charter.currency);
    }
    auto agreed = agent::count_votes(charter, stage, states);
    if (!agreed) return;
    agent::Trail trail = merged_trail(ballots);
    agent::Bundle& merged = ballots.back();
    merged.trail = std::move(trail);
    merged.state = agent::salted(std::move(*agreed));
    const Blob bytes = agent::Bundle::format.write(merged);
    if (bytes.size() > HostLimits::largest_bundle || merged.trail.size() + 2 > agent::max_trail) return;

    for (const Holding& ballot : std::span(held).first(held.size() - 1)) {
        store_.run("UPDATE arrivals SET holding = ? WHERE holding = ?", latest.id, ballot.id);
        store_.run("DELETE FROM holdings WHERE id = ?", ballot.id);
    }
    store_.run("UPDATE holdings SET parents = ?, currency = ?, size = ?, parcel = ? WHERE id = ?", parents, currency,
               bytes.size(), store_.wrap(latest.journey, bytes), latest.id);
    step.log("counted", latest.journey, {{"ballots", held.size()}});
    enqueue(step, latest, merged);
}

}  // namespace weir::host
