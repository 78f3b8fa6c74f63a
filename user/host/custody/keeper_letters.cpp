// Every letter but an agent's arrival.

#include <algorithm>

#include "user/host/custody/guard.hpp"
#include "user/host/custody/keeper.hpp"
#include "user/host/custody/outbox.hpp"

namespace weir::host {
namespace {

agent::Statement::Kind whereabouts(Store& store, const JourneyId& journey) {
    using enum agent::Statement::Kind;
    const auto states = store.column<std::string>("SELECT DISTINCT state FROM holdings WHERE journey = ?", journey);
    const auto has = [&](std::string_view state) { return std::ranges::count(states, state) != 0; };
    return has("running") ? running : has("waiting") || has("ballot") ? waiting : passed_on;
}

bool owns(Store& store, const PublicKey& key, const JourneyId& journey) {
    return store.number("SELECT 1 FROM journeys WHERE id = ? AND owner = ?", journey, key);
}

/// The same owner's oldest give way, since most of them are for agents that have been and gone.
void make_room_for_message(Store& store, const PublicKey& sender, const std::string& account) {
    constexpr uint64_t max_count = 4096, max_bytes = 64 << 20;
    while (store.number(
        "SELECT count(*) >= ? OR sum(size) >= ? FROM messages WHERE sender = ? AND account = ? AND parcel IS NOT NULL",
        max_count, max_bytes, sender, account))
        store.run(
            "DELETE FROM messages WHERE rowid ="
            " (SELECT min(rowid) FROM messages WHERE sender = ? AND account = ? AND parcel IS NOT NULL)",
            sender, account);
}

}  // namespace

bool Keeper::answer_again(Step& step, const SignedLetter& letter, const Ticket& ticket, Time asked) {
    const auto found = store_.row<std::tuple<HoldingId, std::string>>(
        "SELECT id, state FROM arrivals JOIN holdings ON id = holding WHERE ticket = ? AND sender = ?", ticket,
        letter.signer);
    if (!found) return false;
    const auto& [id, state] = *found;
    const Reply::Status status = state == "gone"      ? Reply::Status::passed_on
                                 : state == "leaving" ? guard::status_of(store_, id)
                                                      : Reply::Status::holding;
    step.answer(letter, Reply{ticket, asked, status});
    return true;
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Query& query) {
    if (!answer_again(step, letter, query.ticket, query.asked) && trust_.may_answer(letter.signer, step.now))
        step.answer(letter, Reply{query.ticket, query.asked, Reply::Status::unknown});
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Reply& reply) {
    if (const auto holding = guard::hear(step, letter.signer, reply)) report_if_gone(step, *holding);
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Thanks& thanks) {
    outbox::hear(step, letter.signer, thanks);
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Inquiry& inquiry) {
    const bool is_owner = owns(store_, letter.signer, inquiry.journey);
    if (!(is_owner || trust_.may_answer(letter.signer, step.now)) || !trust_.has_time_for(letter.signer, step.now))
        return;
    const agent::Statement statement{
        .journey = inquiry.journey,
        .kind = is_owner ? whereabouts(store_, inquiry.journey) : agent::Statement::Kind::never_seen,
        .time = step.now,
        .up_since = up_since_,
        .owner = letter.signer};
    // The owner may stop listening once it has the statement.
    guard::prompt(step, inquiry.journey, letter.signer);
    outbox::prompt(step, inquiry.journey, letter.signer);
    step.answer(letter, agent::sign(statement, store_.key(letter->recipient)));
}

void Keeper::hear(Step& step, const SignedLetter& letter, const Cancellation& cancellation) {
    constexpr uint64_t max_unseen = 1 << 16;
    const JourneyId& journey = cancellation.journey;
    const bool is_owner = owns(store_, letter.signer, journey);
    // It can overtake the agent.
    const auto may_be_ahead = [&] {
        return trust_.is_named_owner(letter.signer) &&
               store_.number("SELECT count(*) FROM cancellations WHERE owner = ?", letter.signer) < max_unseen;
    };
    if (!is_owner && !may_be_ahead()) return;
    outbox::thank(step, letter);
    if (!store_.run("INSERT OR IGNORE INTO cancellations VALUES (?, ?, ?)", journey, letter.signer,
                    std::min(cancellation.expires, step.now + agent::max_lifetime)) ||
        !is_owner)
        return;
    step.log("cancelled", journey);
    recall_holdings(store_, journey, "cancelled");
    guard::recall(step, journey);
    send_away_due(step);
}

void Keeper::hear(Step& step, const SignedLetter& letter, const AgentMessage& message) {
    if (!trust_.is_host(letter.signer) || !trust_.has_time_for(letter.signer, step.now)) return;
    const Welcome* welcome = trust_.welcome_for(message.owner);
    if (welcome && !is_within_share(welcome->name)) return;  // It will be sent again.
    outbox::thank(step, letter);
    const Digest id = letter.digest();
    if (!welcome || !welcome->messages || store_.number("SELECT 1 FROM messages WHERE id = ?", id)) return;
    if (message.body.size() > settings_.limits.message)
        return step.log("dropped", message.journey, {{"cause", "a message is over the limit"}});
    make_room_for_message(store_, letter.signer, welcome->name);
    store_.run("INSERT INTO messages (id, journey, sender, account, size, parcel, until) VALUES (?, ?, ?, ?, ?, ?, ?)",
               id, message.journey, letter.signer, welcome->name, message.body.size(),
               store_.wrap(message.journey, message.body, welcome->name),
               std::min(message.expires, step.now + agent::max_lifetime));
}

Effects Keeper::send_message(HoldingId id, Bytes message, Time now) {
    return take_step(store_, now, [&](Step& step) {
        attempt_on(step, id, [&](const Holding& holding) { post_message(step, holding, message); });
    });
}

void Keeper::post_message(Step& step, const Holding& holding, Bytes message) {
    constexpr uint64_t max_unthanked_bytes = 64 << 20;
    const auto charter = charter_of(holding.journey);
    if (!charter || holding.recall == "distrusted") return;
    const std::vector<agent::Destination>& hosts = charter->body.hosts;
    const uint64_t unthanked = store_.number("SELECT sum(size) FROM outbox WHERE journey = ? AND +kind = ?",
                                             holding.journey, outbox::Kind::message);
    if (message.size() > settings_.limits.message ||
        unthanked + message.size() * (hosts.size() - 1) > max_unthanked_bytes)
        return step.log("dropped", holding.journey, {{"cause", "its messages are over the limit"}});
    const AgentMessage content{holding.journey, charter->signer, charter->body.expires, agent::random_nonce(),
                               Blob(message.begin(), message.end())};
    const PublicKey& own = hosts[holding.leg.host()].key;
    for (const agent::Destination& host : hosts)
        if (host.key != own)
            outbox::post(step, {outbox::Kind::message, holding.journey, own, {host.key, content}, content.expires});
}

// They are kept until a checkpoint has them, so a visit that resumes is given the rest again.
std::vector<Blob> Keeper::take_messages(HoldingId id) {
    Database::Transaction transaction(store_);
    const JourneyId journey = holding_with(store_, id).journey;
    const auto waiting = store_.rows<std::tuple<int64_t, PublicKey, Store::ParcelId>>(
        "UPDATE messages SET is_taken = 1 WHERE journey = ? AND parcel IS NOT NULL AND NOT is_taken"
        " RETURNING rowid, sender, parcel",
        journey);
    const auto charter = waiting.empty() ? std::nullopt : charter_of(journey);
    std::vector<Blob> messages;
    for (const auto& [order, sender, parcel] : std::set(waiting.begin(), waiting.end()))
        if (charter && std::ranges::count(charter->body.hosts, sender, &agent::Destination::key))
            if (auto body = store_.unwrap(journey, parcel)) messages.push_back(std::move(*body));
    transaction.commit();
    return messages;
}

}  // namespace weir::host
