#include "user/host/custody/keeper.hpp"

#include <fmt/core.h>

#include "user/host/custody/budgets.hpp"
#include "user/host/custody/guard.hpp"
#include "user/host/custody/outbox.hpp"
#include "vm/base/error.hpp"

namespace weir::host {

Effects Keeper::step_with(Time now, const std::function<void(Step&)>& body) {
    return take_step(store_, now, [&](Step& step) {
        body(step);
        send_away_due(step);
        start_visits(step);
    });
}

Effects Keeper::start(const agent::Signed<agent::Roster>& roster, Time now) {
    up_since_ = now;
    return step_with(now, [&](Step& step) {
        store_.remember("name", settings_.name);
        store_.remember("domains", settings_.domains);
        for (const HoldingId id : store_.column<HoldingId>("SELECT id FROM holdings WHERE state = 'running'"))
            note_crash(id);
        adopt(step, roster);
        guard::resume(step);
    });
}

bool Keeper::attempt_on(Step& step, HoldingId id, const std::function<void(Holding)>& part) {
    return step.attempt(store_.value<JourneyId>("SELECT journey FROM holdings WHERE id = ?", id),
                        [&] { part(holding_with(store_, id)); });
}

void Keeper::note_crash(HoldingId id) {
    store_.run(
        "UPDATE holdings SET state = 'waiting', crashes = crashes + 1, due = iif(recall = '', due, 0) WHERE id = ?",
        id);
    store_.run("UPDATE holdings SET recall = 'crashing', due = 0 WHERE id = ? AND recall = '' AND crashes >= ?", id,
               max_crashes);
}

Effects Keeper::abandon(HoldingId id, Time now) {
    return take_step(store_, now, [&](Step&) { note_crash(id); });
}

Effects Keeper::use(const agent::Signed<agent::Roster>& roster, Time now) {
    return step_with(now, [&](Step& step) { adopt(step, roster); });
}

void Keeper::adopt(Step& step, const agent::Signed<agent::Roster>& roster) {
    using Edition = std::pair<uint64_t, Digest>;
    const std::string fact = "roster by " + roster.signer.text();
    const Edition edition{roster->serial, roster.digest()};
    const Edition latest = fact_in<Edition>(store_, fact).value_or(edition);
    if (edition != latest && edition.first <= latest.first)
        throw Error(
            settings_.roster.string(),
            fmt::format("its serial is {}, and this host has had another of serial {}", edition.first, latest.first),
            "install the latest roster");
    trust_.use(roster.body);  // A revocation holds even if the store then fails.
    store_.remember(fact, edition);
    step.log("roster", std::nullopt, {{"serial", roster->serial}, {"hosts", roster->hosts.size()}});

    for (const JourneyId& journey : store_.column<JourneyId>(
             "SELECT DISTINCT journey FROM holdings WHERE state IN ('ballot', 'waiting', 'running', 'leaving')")) {
        const auto charter = charter_of(journey);
        if (charter && !trust_.objection_to(*charter)) continue;
        recall_holdings(store_, journey, "distrusted");
        guard::recall(step, journey);
    }
}

Effects Keeper::resume(Time now) {
    up_since_ = now;
    return step_with(now, guard::resume);
}

Effects Keeper::receive(const SignedLetter& letter, Time now) {
    // A revoked host is not heard at all. A revoked owner is told.
    if (trust_.roster().has_revoked(letter.signer) && !std::holds_alternative<Transfer>(letter->content)) return {};
    return take_step(store_, now, [&](Step& step) {
        std::visit(
            [&](const auto& content) {
                // Receipts and statements are for owners.
                if constexpr (requires { this->hear(step, letter, content); })
                    step.attempt({}, [&] { hear(step, letter, content); });
            },
            letter->content);
    });
}

Effects Keeper::tick(Time now) {
    return step_with(now, [](Step& step) {
        guard::ask_due(step);
        outbox::resend_due(step);
    });
}

Effects Keeper::tend(Time now) {
    return step_with(now, [](Step&) {});
}

/// No thanks from such a key would be heard, so it would fill the queue.
void Keeper::drop_mail_to_revoked(Step& step) {
    for (const PublicKey& key :
         store_.column<PublicKey>("SELECT recipient FROM outbox UNION SELECT recipient FROM guards WHERE is_home")) {
        if (!trust_.roster().has_revoked(key)) continue;
        store_.run("DELETE FROM outbox WHERE recipient = ?", key);
        for (const HoldingId id :
             store_.column<HoldingId>("DELETE FROM guards WHERE is_home AND recipient = ? RETURNING holding", key))
            report_if_gone(step, id);
    }
}

Effects Keeper::sweep(Time now) {
    return take_step(store_, now, [&](Step& step) {
        drop_mail_to_revoked(step);
        const Time horizon = now - kept_after_expiry;
        store_.run("DELETE FROM guards WHERE until < ?", now);
        store_.run("DELETE FROM outbox WHERE until < ?", now);
        store_.run("DELETE FROM messages WHERE until < ?", now);
        store_.run("DELETE FROM cancellations WHERE until < ?", now);
        store_.run("DELETE FROM standbys WHERE journey IN (SELECT id FROM journeys WHERE expires < ?)", horizon);
        store_.run(
            "DELETE FROM holdings WHERE state != 'running' AND journey IN (SELECT id FROM journeys WHERE expires < ?)",
            horizon);
        store_.run("DELETE FROM journeys WHERE expires < ?", horizon);
        store_.run_script("PRAGMA incremental_vacuum(4096)");
    });
}

std::optional<agent::Signed<agent::Charter>> Keeper::charter_of(const JourneyId& journey) {
    const auto plain = store_.unwrap(journey, store_.number("SELECT parcel FROM journeys WHERE id = ?", journey));
    if (!plain) return std::nullopt;
    return agent::decode_own<agent::Signed<agent::Charter>>(*plain, store_.name());
}

bool Keeper::is_cancelled(const JourneyId& journey, const PublicKey& owner) {
    return store_.number("SELECT 1 FROM cancellations WHERE owner = ? AND journey = ?", owner, journey);
}

std::optional<Time> next_due(Store& store) {
    return store.value<Time>(
        "SELECT min(due) FROM (SELECT min(due) AS due FROM guards UNION ALL SELECT min(due) FROM outbox"
        " UNION ALL SELECT min(due) FROM holdings)");
}

size_t recall_holdings(Database& records, const JourneyId& journey, std::string_view why) {
    return records.run(
        "UPDATE holdings SET recall = iif(recall = 'distrusted', recall, ?), due = 0"
        " WHERE journey = ? AND +state IN ('ballot', 'waiting', 'running')",
        why, journey);
}

}  // namespace weir::host
