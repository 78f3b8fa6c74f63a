// From the queue, through a visit, to the door.

#include <fmt/core.h>

#include <algorithm>

#include "user/host/custody/budgets.hpp"
#include "user/host/custody/keeper.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

using Ending = agent::Findings::Ending;
using Outcome = agent::Entry::Outcome;

bool has_partner_running(Store& store, HoldingId id) {
    return store.number(
        "SELECT 1 FROM claims AS mine CROSS JOIN holdings CROSS JOIN claims AS theirs USING (is_meeting, place)"
        " WHERE mine.holding = ? AND is_meeting AND state = 'running' AND theirs.holding = id LIMIT 1",
        id);
}

Blob cabinet_context(const std::string& name) { return agent::encode(std::string("cabinet"), name); }

void add_gap(std::vector<agent::Gap>& gaps, agent::Gap gap) {
    gap.to = std::max(gap.from, gap.to);
    if (gaps.size() < agent::max_gaps) return gaps.push_back(gap);
    gaps.back().to = gap.to;
}

void forget_taken_messages(Store& store, const JourneyId& journey) {
    store.run("UPDATE messages SET parcel = NULL WHERE journey = ? AND parcel IS NOT NULL AND is_taken", journey);
}

}  // namespace

void Keeper::start_visits(Step& step) {
    const auto moves_on = [&](HoldingId id) {
        bool has_moved = true;
        if (!attempt_on(step, id, [&](Holding holding) { has_moved = start_visit(step, std::move(holding)); }))
            note_crash(id);
        return has_moved;
    };
    while (store_.number("SELECT 1 FROM holdings WHERE state = 'waiting' LIMIT 1")) {
        const uint64_t running = store_.number("SELECT count(*) FROM holdings WHERE state = 'running'");
        if (std::ranges::none_of(candidates(running), moves_on)) return;
    }
}

/// First those that an agent is waiting to meet, and then the oldest of each owner, from the one with fewest running.
std::vector<HoldingId> Keeper::candidates(uint64_t running) {
    const bool has_slot = running < settings_.limits.visits;
    std::vector<HoldingId> found;
    if (running >= 2 * settings_.limits.visits) return found;
    for (const std::string& place : store_.column<std::string>(
             "SELECT place FROM holdings CROSS JOIN claims ON holding = id WHERE state = 'running' AND is_meeting"
             " GROUP BY place HAVING count(*) = 1 OR ? ORDER BY count(*)",
             has_slot))
        if (const auto id = store_.value<HoldingId>("SELECT id FROM claims CROSS JOIN startable ON id = holding"
                                                    " WHERE is_meeting = 1 AND place = ? ORDER BY holding LIMIT 1",
                                                    place))
            found.push_back(*id);
    if (!has_slot) return found;

    std::set<std::pair<uint64_t, HoldingId>> oldest;
    for (std::optional<std::string> account = "";
         (account = store_.value<std::string>(
              "SELECT min(account) FROM holdings WHERE state = 'waiting' AND account > ?", *account));)
        if (const auto id =
                store_.value<HoldingId>("SELECT id FROM startable WHERE account = ? ORDER BY id LIMIT 1", *account))
            oldest.emplace(
                store_.number("SELECT count(*) FROM holdings WHERE state = 'running' AND account = ?", *account), *id);
    for (const auto& [count, id] : oldest) found.push_back(id);
    return found;
}

/// Returns false if it has to wait for what others are holding.
bool Keeper::start_visit(Step& step, Holding holding) {
    const auto charter = charter_of(holding.journey);
    const Welcome* welcome = charter ? trust_.welcome_for(charter->signer) : nullptr;
    if (!welcome) return recall_holdings(store_, holding.journey, "distrusted");
    const std::string& domain = welcome->domain;
    Budgets budgets(settings_.domains);
    budgets.add_bills(store_);
    if (const uint64_t memory = budgets.left(domain, Resource::memory); holding.memory > memory) {
        const agent::Objection objection{
            fmt::format("its maps take {} bytes, and its domain here has {}", holding.memory, memory),
            "make its maps smaller"};
        if (auto bundle = bundle_of(step, holding)) refuse(step, holding, std::move(*bundle), {.objection = objection});
        return true;
    }
    const uint64_t spent_on_journey = store_.number("SELECT spent FROM journeys WHERE id = ?", holding.journey);
    const uint64_t granted = std::min({holding.currency, welcome->policy.allowance, charter->body.permits.allowance});
    const uint64_t wanted = std::min({left_of(granted, holding.spent), left_of(charter->body.ceiling, spent_on_journey),
                                      budgets.left(domain, Resource::instructions)});
    budgets.add_held_memory(store_);
    budgets.add_reservations(store_);
    const uint64_t available = std::min(wanted, budgets.left(domain, Resource::instructions));
    if (holding.memory > budgets.left(domain, Resource::memory) ||
        (available < wanted && (available == 0 || !has_partner_running(store_, holding.id))))
        return false;

    auto bundle = bundle_of(step, holding);
    if (!bundle) return true;
    if (holding.saved) add_gap(holding.gaps, {*holding.saved, step.now});
    const uint64_t allowance = holding.spent + available;
    store_.run("UPDATE holdings SET state = 'running', domain = ?, allowance = ?, saved = ?, gaps = ? WHERE id = ?",
               domain, allowance, step.now, holding.gaps, holding.id);
    store_.run("UPDATE messages SET is_taken = 0 WHERE journey = ? AND parcel IS NOT NULL", holding.journey);
    step.log(holding.saved ? "resumed" : "started", holding.journey, {{"allowance", allowance}});
    step.effects.starts.push_back({holding.id, std::move(*bundle), *welcome, holding.currency, allowance,
                                   store_.unwrap(holding.journey, holding.checkpoint.value_or(0)).value_or(Blob{})});
    return true;
}

void Keeper::send_away_due(Step& step) {
    for (const HoldingId id : store_.column<HoldingId>("SELECT id FROM holdings WHERE due <= ? ORDER BY due LIMIT ?",
                                                       step.now, Step::max_rows))
        if (!attempt_on(step, id, [&](const Holding& holding) { turn_out(step, holding); }))
            store_.run("UPDATE holdings SET due = ? WHERE id = ?", step.now + Step::retry_interval, id);
}

void Keeper::turn_out(Step& step, const Holding& holding) {
    if (holding.state == "running") {
        store_.run("UPDATE holdings SET due = NULL, recall = iif(recall = '', 'expired', recall) WHERE id = ?",
                   holding.id);
        step.effects.stops.emplace_back(
            holding.id, holding.recall == "evicted" ? Recall::Reason::evicted : Recall::Reason::cancelled);
    } else if (!step.is_full()) {
        if (auto bundle = bundle_of(step, holding)) send_away(step, holding, std::move(*bundle));
    }
}

void Keeper::send_away(Step& step, const Holding& holding, agent::Bundle bundle) {
    const bool is_ballot = holding.state == "ballot";
    const bool has_expired = step.now >= bundle.charter->expires;
    Parting parting{is_ballot && holding.recall.empty() ? Outcome::undecided : Outcome::recalled};
    if (holding.recall == "distrusted") {
        const auto cause = trust_.objection_to(bundle.charter).value_or("a key that it names has been revoked");
        parting.findings = {.ending = Ending::cancelled, .objection = {{cause}}};
    } else if (holding.recall == "evicted") {
        parting.findings = {.ending = Ending::evicted, .objection = {{"the host's operator evicted it"}}};
        if (!is_ballot && !has_expired) return refuse(step, holding, std::move(bundle), *parting.findings);
    } else if (holding.recall == "crashing" && !has_expired) {
        const auto cause = fmt::format("the host crashed {} times while running it", holding.crashes);
        return refuse(step, holding, std::move(bundle), {.ending = Ending::failed, .objection = {{cause}}});
    } else if (holding.is_visit && holding.vote) {
        parting.findings = {.ending = Ending::cancelled};  // For the state that the vote gave.
    }
    depart(step, holding, std::move(bundle), std::move(parting), settings_.limits.bundle);
}

void Keeper::refuse(Step& step, const Holding& holding, agent::Bundle bundle, agent::Findings findings) const {
    Parting parting{Outcome::refused, agent::legs_past(bundle.charter.body, holding.leg), std::move(findings)};
    depart(step, holding, std::move(bundle), std::move(parting), settings_.limits.bundle);
}

Effects Keeper::save(HoldingId id, Bytes checkpoint, uint64_t spent, Time now) {
    return take_step(store_, now, [&](Step& step) {
        attempt_on(step, id, [&](Holding holding) {
            store_.run("UPDATE holdings SET checkpoint = ?, saved = ? WHERE id = ?",
                       store_.wrap(holding.journey, checkpoint), now, id);
            bill_up_to(step, holding, spent);
            forget_taken_messages(store_, holding.journey);
        });
    });
}

Effects Keeper::finish(HoldingId id, const VisitResult& result, Time now) {
    // It starts nothing, since the host is stopping.
    if (result.is_suspended)
        return take_step(store_, now, [&](Step& step) {
            store_.run("UPDATE holdings SET state = 'waiting', due = iif(recall = '', due, 0) WHERE id = ?", id);
            step.log("suspended", store_.value<JourneyId>("SELECT journey FROM holdings WHERE id = ?", id));
        });
    return step_with(now, [&](Step& step) {
        if (!attempt_on(step, id, [&](Holding holding) { end_visit(step, std::move(holding), result); }))
            note_crash(id);
    });
}

void Keeper::end_visit(Step& step, Holding holding, const VisitResult& result) {
    auto bundle = holding.state == "running" ? bundle_of(step, holding) : std::nullopt;
    if (!bundle) return;
    bill_up_to(step, holding, result.spent);
    forget_taken_messages(store_, holding.journey);
    const bool is_recalled = !holding.recall.empty() && holding.recall != "evicted";
    // Whoever has a revoked key is given nothing more.
    if (holding.recall == "distrusted" || (result.is_refused && is_recalled))
        return send_away(step, holding, std::move(*bundle));
    if (result.is_refused) return refuse(step, holding, std::move(*bundle), result.findings);

    Parting parting{Outcome::visited, {agent::Leg{}}, result.findings, result.carried};
    if (!is_recalled && step.now < bundle->charter->expires)
        parting.legs = agent::legs_after(bundle->charter.body, holding.leg, result.choice);
    leave_in_cabinets(step, result, *parting.findings);
    depart(step, holding, std::move(*bundle), std::move(parting), settings_.limits.bundle);
}

void Keeper::leave_in_cabinets(Step& step, const VisitResult& result, agent::Findings& findings) {
    for (const auto& [name, contents] : result.cabinets) {
        if (contents.size() <= settings_.limits.cabinet) {
            step.store.run("REPLACE INTO cabinets VALUES (?, ?)", name,
                           store_.keys().encrypt(contents, cabinet_context(name)));
            continue;
        }
        findings.ending = Ending::failed;
        findings.objection = {
            fmt::format("the cabinet {} would be over this host's limit of {} bytes", name, settings_.limits.cabinet),
            "leave less there"};
    }
}

Blob Keeper::read_cabinet(const std::string& name) {
    const auto encrypted = store_.value<Blob>("SELECT encrypted FROM cabinets WHERE name = ?", name);
    return encrypted ? store_.keys().decrypt(*encrypted, cabinet_context(name)).value_or(Blob{}) : Blob{};
}

}  // namespace weir::host
