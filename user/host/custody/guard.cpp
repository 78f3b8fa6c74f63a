#include "user/host/custody/guard.hpp"

#include <algorithm>

#include "user/agent/limits.hpp"
#include "user/agent/route.hpp"
#include "user/host/custody/outbox.hpp"

namespace weir::host::guard {
namespace {

using namespace std::chrono_literals;
using Status = Reply::Status;
using Rejection = agent::Signed<agent::Statement>;
using SharedBundle = std::shared_ptr<const agent::Bundle>;

struct Watch {
    Ticket ticket{};
    HoldingId holding = 0;
    JourneyId journey{};
    agent::Leg leg;
    Store::ParcelId parcel = 0;
    PublicKey sender, recipient;
    bool is_home = false;
    Duration patience{};
    Time since;
    Time deadline;  ///< A host that has still not passed it on by then is routed round, whatever it says.
    Time until, due;
    Time asked;
    Time heard;               ///< When the latest question that has had a reply was asked.
    Status status{};          ///< What that said.
    uint32_t unanswered = 0;  ///< For home, 0 means that the owner has asked for it.
    Duration silence{};
    bool is_recalled = false;
    WEIR_FIELDS(ticket, holding, journey, leg, parcel, sender, recipient, is_home, patience, since, deadline, until,
                due, asked, heard, status, unanswered, silence, is_recalled)

    Duration interval(Time now) const {
        constexpr Duration shortest = 50ms, first_retry = 2s, longest_rest = 1h;
        if (is_home) return outbox::back_off(unanswered);
        if (unanswered != 0)
            return std::max(std::min(patience / 4, first_retry * (1 << std::min(unanswered - 1, 16U))), shortest);
        if (status == Status::busy)
            return std::max(std::min(patience / 4, std::max(now - since, first_retry) / 2), shortest);
        // An owner can be away for days.
        const Duration rest = status == Status::homeward ? std::min((now - since) / 2, longest_rest) : Duration{};
        return std::max({patience / 2, rest, shortest});
    }
};

/// An honest queue can be long, and the rest of the journey still needs time.
Time deadline_for(const agent::Charter& charter, Time now) {
    const Duration stay = std::max(charter.stay.time, charter.rendezvous ? charter.rendezvous->wait : Duration{});
    return now + std::max((charter.expires - now) / 2, stay + 2 * charter.patience);
}

void save_watch(Step& step, const Watch& watch) {
    step.store.run(
        "UPDATE guards SET due = ?, asked = ?, heard = ?, status = ?, unanswered = ?, silence = ? WHERE ticket = ?",
        step.now + watch.interval(step.now), watch.asked, watch.heard, watch.status, watch.unanswered, watch.silence,
        watch.ticket);
}

void end_watch(Step& step, const Watch& watch) { step.store.run("DELETE FROM guards WHERE ticket = ?", watch.ticket); }

std::optional<agent::Bundle> copy_of(Step& step, const Watch& watch) {
    auto bundle = step.store.unwrap_bundle(watch.journey, watch.parcel);
    if (bundle) {
        step.bytes_read += step.store.number("SELECT length(encrypted) FROM parcels WHERE id = ?", watch.parcel);
    } else {
        end_watch(step, watch);
        step.log("damaged", watch.journey);
    }
    return bundle;
}

void send_copy(Step& step, const Watch& watch, const SharedBundle& bundle, Time asked, const Digest& id) {
    const Transfer heading{watch.ticket, asked, watch.journey, bundle->owner()};
    const auto content = [heading, bundle, leg = watch.leg] {
        agent::Bundle copy = *bundle;
        copy.to = leg;
        Transfer transfer = heading;
        transfer.bundle = agent::Bundle::format.write(copy);
        return Letter::Content(std::move(transfer));
    };
    step.effects.letters.push_back({watch.sender, watch.recipient, id, content});
}

void resend_copy(Step& step, const Watch& watch, Time asked, const Digest& id) {
    if (auto bundle = copy_of(step, watch))
        send_copy(step, watch, std::make_shared<const agent::Bundle>(std::move(*bundle)), asked, id);
}

/// Each standby takes the place of one host only.
std::vector<agent::Leg> way_round(Step& step, const Watch& watch, const agent::Bundle& bundle) {
    const agent::Charter& charter = bundle.charter.body;
    if (watch.is_recalled || watch.status == Status::homeward || step.now >= charter.expires ||
        bundle.trail.size() + 3 > agent::max_trail)
        return {agent::Leg{}};
    for (const agent::Leg& standby : agent::standbys_for(charter, watch.leg))
        if (step.store.run("INSERT OR IGNORE INTO standbys VALUES (?, ?)", watch.journey, standby)) return {standby};
    return agent::legs_past(charter, watch.leg);
}

/// A host that does not know the owner has told only its guard.
void pass_home(Step& step, const Watch& watch, const agent::Bundle& bundle, const Rejection& rejection) {
    if (watch.sender != bundle.owner() && rejection.signer == watch.recipient && rejection->journey == watch.journey &&
        rejection->kind == agent::Statement::Kind::rejects && rejection.is_genuine())
        outbox::post(step,
                     {outbox::Kind::rejection, watch.journey, watch.sender, {bundle.owner(), rejection}, watch.until});
}

void give_up(Step& step, const Watch& watch, std::string cause, const std::optional<Rejection>& rejection = {}) {
    auto bundle = copy_of(step, watch);
    if (!bundle) return;
    if (rejection) pass_home(step, watch, *bundle, *rejection);
    const auto& last = bundle->last_entry();
    const agent::Link link{
        agent::sign(agent::reroute(last, *last->handover_to(watch.leg), way_round(step, watch, *bundle), step.now),
                    step.store.key(watch.sender))};
    step.log("rerouted", watch.journey,
             {{"past", bundle->charter->hosts[watch.leg.host()].name}, {"cause", std::move(cause)}});
    bundle->trail.push_back(link);
    end_watch(step, watch);
    outbox::post_receipt(step, bundle->charter, link);
    hand_over(step, watch.holding, std::move(*bundle));
}

void ask_after(Step& step, Watch watch) {
    if (watch.unanswered != 0) watch.silence += std::max(step.now - watch.asked, Duration{});
    // An owner's silence can pass in one go, while it is away, and one letter may have been lost.
    if (!watch.is_home && watch.unanswered >= 2 && watch.silence >= watch.patience)
        return give_up(step, watch, "it is silent");
    watch.asked = step.now;
    const Digest id = watch.unanswered++ == 0 ? fresh_id() : watch.ticket;
    save_watch(step, watch);
    if (watch.status == Status::unknown && (watch.is_home || !watch.is_recalled))
        resend_copy(step, watch, step.now, id);
    // A carrier may drop that as a repeat, when it was only the reply that was lost.
    if (!watch.is_home) step.send(watch.sender, watch.recipient, Query{watch.ticket, step.now});
}

/// A copy and a question are asked at the same time, so the better of their replies counts. A host can name any earlier
/// time, so once it has been asked after the deadline, nothing from before that counts.
bool is_news(const Reply& reply, const Watch& watch) {
    const bool is_stale = reply.asked < watch.deadline && watch.asked >= watch.deadline;
    return !is_stale && reply.asked <= watch.asked &&
           std::tie(reply.asked, reply.status) > std::tie(watch.heard, watch.status);
}

void hear_news(Step& step, Watch watch, const Reply& reply) {
    if (reply.asked >= watch.deadline && reply.status != Status::homeward)
        return give_up(step, watch, "it has taken too long");
    if (watch.is_recalled && reply.status < Status::holding) return give_up(step, watch, "the journey is recalled");
    watch.status = reply.status;
    watch.heard = reply.asked;
    watch.silence = {};
    watch.unanswered = reply.status == Status::unknown;
    // The copy is a new question, and to ask for another is no news. So each round draws one at most.
    if (reply.status == Status::unknown) watch.asked = watch.heard = step.now;
    save_watch(step, watch);
    if (reply.status == Status::unknown) resend_copy(step, watch, step.now, fresh_id());
}

}  // namespace

void hand_over(Step& step, HoldingId holding, agent::Bundle bundle) {
    const auto shared = std::make_shared<const agent::Bundle>(std::move(bundle));
    const agent::Charter& charter = shared->charter.body;
    const auto& entry = shared->last_entry();
    const Digest digest = entry.digest();
    Watch watch{.holding = holding,
                .journey = entry->journey,
                .parcel = step.store.wrap(entry->journey, agent::Bundle::format.write(*shared)),
                .sender = entry.signer,
                .patience = charter.patience,
                .deadline = deadline_for(charter, step.now),
                .unanswered = 1};
    for (const agent::Handover& handover : entry->next) {
        watch.ticket = ticket_for(digest, handover.to);
        watch.leg = handover.to;
        watch.is_home = handover.to.is_home();
        watch.recipient = watch.is_home ? shared->owner() : charter.hosts[handover.to.host()].key;
        step.store.run(
            "INSERT INTO guards (ticket, holding, journey, leg, parcel, sender, recipient, is_home, patience, since,"
            " asked, deadline, until, due) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?10, ?11, ?12, ?13)",
            watch.ticket, holding, watch.journey, watch.leg, watch.parcel, watch.sender, watch.recipient, watch.is_home,
            watch.patience, step.now, watch.deadline, charter.expires + kept_after_expiry,
            step.now + watch.interval(step.now));
        send_copy(step, watch, shared, step.now, watch.ticket);
    }
}

std::optional<HoldingId> hear(Step& step, const PublicKey& sender, const Reply& reply) {
    const auto watch =
        step.store.row<Watch>("SELECT * FROM guards WHERE ticket = ? AND recipient = ?", reply.ticket, sender);
    if (!watch) return std::nullopt;
    if (reply.status == Status::passed_on) {
        end_watch(step, *watch);
    } else if (watch->is_home) {
        return std::nullopt;
    } else if (reply.status == Status::rejected) {
        give_up(step, *watch, reply.rejection ? reply.rejection->body.text : "it rejects the agent", reply.rejection);
    } else if (is_news(reply, *watch)) {
        hear_news(step, *watch, reply);
    }
    return watch->holding;
}

void ask_due(Step& step) {
    for (const auto& [ticket, journey] : step.store.rows<std::tuple<Ticket, JourneyId>>(
             "SELECT ticket, journey FROM guards WHERE due <= ? ORDER BY due LIMIT ?", step.now, Step::max_rows)) {
        const auto ask = [&step, &due = ticket] {
            ask_after(step, step.store.row<Watch>("SELECT * FROM guards WHERE ticket = ?", due).value());
        };
        if (!step.is_full() && !step.attempt(journey, ask))
            step.store.run("UPDATE guards SET due = ? WHERE ticket = ?", step.now + Step::retry_interval, ticket);
    }
}

void recall(Step& step, const JourneyId& journey) {
    step.store.run("UPDATE guards SET is_recalled = 1 WHERE journey = ? AND NOT is_recalled", journey);
}

void prompt(Step& step, const JourneyId& journey, const PublicKey& owner) {
    if (step.store.run(
            "UPDATE guards SET unanswered = 0, due = asked + ? WHERE journey = ? AND is_home AND recipient = ?",
            outbox::least_between_prompts, journey, owner))
        ask_due(step);
}

void resume(Step& step) {
    step.store.run("UPDATE guards SET due = ?1, asked = ?1", step.now);
    step.store.run("UPDATE outbox SET due = ?", step.now);
}

Reply::Status status_of(Store& store, HoldingId holding) {
    const auto all_go_home =
        store.value<bool>("SELECT min(is_home) FROM guards WHERE holding = ? AND status < ?", holding, Status::holding);
    return !all_go_home ? Status::passed_on : *all_go_home ? Status::homeward : Status::holding;
}

}  // namespace weir::host::guard
