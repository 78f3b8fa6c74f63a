#include "user/host/custody/desk.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/chain.hpp"
#include "user/agent/images.hpp"
#include "user/host/custody/guard.hpp"
#include "user/host/custody/outbox.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

using SignedStatement = agent::Signed<agent::Statement>;

bool is_rejection(const SignedStatement& statement) { return statement->kind == agent::Statement::Kind::rejects; }

/// One that names more hosts than there are is of no use as evidence, and takes far more memory than bytes.
bool is_in_proportion(const agent::Link& link, const agent::Bundle& sent) {
    return link.entry->next.size() <= sent.charter->hosts.size();
}

constexpr uint64_t least_room = agent::max_bundle_size, most_room = 1 << 30;

/// For one host's evidence, all of which `collect` loads. It is in proportion to what the agent can bring home.
uint64_t room_for_evidence(const agent::Bundle& sent) {
    // Each ballot and each fork can come home by itself, and a visit's findings can have its state twice.
    constexpr uint64_t copies = 32, most_of_a_visit = agent::max_bundle_size / 2;
    const agent::Charter& charter = sent.charter.body;
    const agent::Cargo cargo = agent::read_code(sent.cargo, charter);
    uint64_t of_a_visit = 0, visits = 0;
    for (size_t index = 0; const MapSpec& map : cargo.maps())
        if (charter.maps[index++].role != agent::MapTerms::Role::local)
            of_a_visit = saturated_sum(of_a_visit, carries_events(map) ? most_of_a_visit : agent::largest_image(map));
    for (const agent::Stage& stage : charter.stages)
        visits += stage.kind == agent::Stage::Kind::vote ? stage.hosts.size()
                  : cargo.can_steer()                    ? 1 + agent::max_detours
                                                         : 1;
    return std::clamp(copies * visits * std::min(of_a_visit, most_of_a_visit), least_room, most_room);
}

/// A host's latest answer is kept, and its latest rejection of each kind from each party. Anyone who knows the journey
/// can draw any number of rejections, which must not use up the room for that host's results.
Digest id_of_statement(const SignedStatement& statement, const agent::Bundle& sent) {
    if (!is_rejection(statement)) return {};
    return agent::hash("rejection", agent::encode(agent::name_of(sent.charter, statement->sender.value_or(PublicKey{})),
                                                  statement->blames_sender(sent.owner())));
}

/// One that cannot be read is still evidence against its sender.
agent::Homecoming homecoming_of(const Transfer& transfer, const agent::Bundle& sent, const PublicKey& sender,
                                Time now) {
    try {
        agent::Bundle bundle = agent::read_bundle(transfer.bundle, "a returned agent");
        if (!std::ranges::all_of(bundle.trail, [&](const agent::Link& link) { return is_in_proportion(link, sent); }))
            return {sender, now, false};
        const bool is_own = bundle.cargo == sent.cargo && bundle.journey() == transfer.journey;
        return {sender, now, is_own, std::move(bundle.trail), std::move(bundle.state)};
    } catch (const Error&) {
        return {sender, now, false};
    }
}

/// An agent that is home has been passed on by its first hosts, whether or not their word of it ever comes.
void release_first_hops(Step& step, const agent::Trail& trail) {
    for (const agent::Link& link : trail)
        for (const Digest& parent : link.entry->parents) {
            const Ticket ticket = ticket_for(parent, link.entry->leg);
            if (step.store.number("SELECT 1 FROM guards WHERE ticket = ?", ticket) && link.entry.is_genuine())
                guard::hear(step, link.entry.signer, Reply{ticket, {}, Reply::Status::passed_on});
        }
}

void add_evidence(agent::Dossier& dossier, agent::Homecoming homecoming) {
    dossier.homecomings.push_back(std::move(homecoming));
}

void add_evidence(agent::Dossier& dossier, agent::Link receipt) { dossier.receipts.push_back(std::move(receipt)); }

void add_evidence(agent::Dossier& dossier, SignedStatement statement) {
    if (!is_rejection(statement))
        std::erase_if(dossier.statements, [&](const SignedStatement& earlier) {
            return earlier.signer == statement.signer && !is_rejection(earlier);
        });
    dossier.statements.push_back(std::move(statement));
}

}  // namespace

Effects Desk::send(const agent::Bundle& launched, Time now) {
    return take_step(store_, now, [&](Step& step) {
        const JourneyId journey = launched.journey();
        store_.run("INSERT INTO journeys (id, name, owner, expires, parcel) VALUES (?, ?, ?, ?, ?)", journey,
                   launched.charter->name, launched.owner(), launched.charter->expires,
                   store_.wrap(journey, agent::Bundle::format.write(launched)));
        guard::hand_over(step, 0, launched);
    });
}

Effects Desk::receive(const SignedLetter& letter, Time now) {
    return take_step(store_, now, [&](Step& step) {
        std::visit(
            [&](const auto& content) {
                // The rest are for hosts.
                if constexpr (requires { this->hear(step, letter, content); })
                    step.attempt({}, [&] { hear(step, letter, content); });
            },
            letter->content);
    });
}

Effects Desk::tick(Time now) {
    return take_step(store_, now, [](Step& step) {
        guard::ask_due(step);
        outbox::resend_due(step);
    });
}

Effects Desk::resume(Time now) { return take_step(store_, now, guard::resume); }

Effects Desk::sweep(Time now) {
    return take_step(store_, now, [&](Step&) {
        store_.run("DELETE FROM guards WHERE until < ?", now);
        store_.run("DELETE FROM outbox WHERE until < ?", now);
        for (const auto& [journey, owner] : store_.rows<std::tuple<JourneyId, PublicKey>>(
                 "DELETE FROM journeys WHERE expires < ? RETURNING id, owner", now - std::chrono::days(365))) {
            store_.run("DELETE FROM evidence WHERE journey = ?", journey);
            store_.run("DELETE FROM standbys WHERE journey = ?", journey);
            store_.run("DELETE FROM cancellations WHERE owner = ? AND journey = ?", owner, journey);
        }
    });
}

const agent::Bundle* Desk::sent(const JourneyId& journey, const PublicKey* party) {
    if (!cached_ || cached_journey_ != journey) {
        cached_ = store_.unwrap_bundle(journey, store_.number("SELECT parcel FROM journeys WHERE id = ?", journey));
        cached_journey_ = journey;
    }
    const bool is_found = cached_ && (!party || *party == cached_->owner() ||
                                      std::ranges::count(cached_->charter->hosts, *party, &agent::Destination::key));
    return is_found ? &*cached_ : nullptr;
}

/// It takes the place of one with the same id only if it has a later time. Returns false if there is no room, and then
/// the sender must not be told that it can drop its copy.
bool Desk::keep(const JourneyId& journey, const PublicKey& sender, const Digest& id, const Evidence& evidence,
                Time time) {
    constexpr uint64_t max_count = 16384;
    store_.run("DELETE FROM evidence WHERE journey = ? AND sender = ? AND id = ? AND time < ?", journey, sender, id,
               time);
    const auto [is_kept, count, size] = *store_.row<std::tuple<bool, uint64_t, uint64_t>>(
        "SELECT max(id = ?), count(*), sum(size) FROM evidence WHERE journey = ? AND sender = ?", id, journey, sender);
    if (is_kept) return true;
    if (count >= max_count || (size >= least_room && size >= room_for_evidence(*sent(journey)))) return false;
    const Blob plain = agent::encode(evidence);
    const size_t memory = std::max(plain.size(), agent::memory_to_decode<Evidence>(plain));
    store_.run("INSERT INTO evidence (journey, sender, id, time, size, parcel) VALUES (?, ?, ?, ?, ?, ?)", journey,
               sender, id, time, memory, store_.wrap(journey, plain));
    return true;
}

void Desk::hear(Step& step, const SignedLetter& letter, const Transfer& transfer) {
    const agent::Bundle* bundle = sent(transfer.journey, &letter.signer);
    if (!bundle) return;
    agent::Homecoming homecoming = homecoming_of(transfer, *bundle, letter.signer, step.now);
    release_first_hops(step, homecoming.trail);
    if (keep(transfer.journey, letter.signer, agent::hash("homecoming", transfer.bundle), std::move(homecoming)))
        step.answer(letter, Reply{transfer.ticket, transfer.asked, Reply::Status::passed_on});
}

void Desk::hear(Step& step, const SignedLetter& letter, const Reply& reply) {
    if (reply.rejection) keep_statement(letter.signer, *reply.rejection);
    guard::hear(step, letter.signer, reply);
}

// A dossier does not say who sent a receipt, so a forged one would be nobody's fault.
void Desk::hear(Step& step, const SignedLetter& letter, const agent::Link& receipt) {
    const JourneyId& journey = receipt.entry->journey;
    const agent::Bundle* bundle = sent(journey, &letter.signer);
    if (bundle && receipt.entry.signer == letter.signer && is_in_proportion(receipt, *bundle) &&
        receipt.entry.is_genuine() && keep(journey, letter.signer, letter.digest(), receipt))
        outbox::thank(step, letter);
}

bool Desk::keep_statement(const PublicKey& sender, const SignedStatement& statement) {
    const JourneyId& journey = statement->journey;
    const agent::Bundle* bundle = sent(journey, &sender);
    return bundle && sent(journey, &statement.signer) &&
           (is_rejection(statement) || statement->owner == bundle->owner()) && statement.is_genuine() &&
           keep(journey, statement.signer, id_of_statement(statement, *bundle), statement, statement->time);
}

void Desk::hear(Step& step, const SignedLetter& letter, const SignedStatement& statement) {
    if (keep_statement(letter.signer, statement) && is_rejection(statement)) outbox::thank(step, letter);
}

void Desk::hear(Step& step, const SignedLetter& letter, const Thanks& thanks) {
    outbox::hear(step, letter.signer, thanks);
}

Effects Desk::inquire(const JourneyId& journey, std::span<const agent::HostIndex> hosts, Time now) {
    Step step{store_, now};
    if (const agent::Bundle* bundle = sent(journey))
        for (const agent::HostIndex host : hosts)
            step.send(bundle->owner(), bundle->charter->hosts.at(host).key, Inquiry{journey});
    return std::move(step.effects);
}

Effects Desk::cancel(const JourneyId& journey, Time now) {
    return take_step(store_, now, [&](Step& step) {
        const agent::Bundle* bundle = sent(journey);
        if (!bundle) return;
        const Time expires = bundle->charter->expires;
        store_.run("INSERT OR IGNORE INTO cancellations VALUES (?, ?, ?)", journey, bundle->owner(), expires);
        guard::recall(step, journey);
        for (const agent::Destination& host : bundle->charter->hosts) {
            outbox::prompt(step, journey, host.key);
            outbox::post(step, {outbox::Kind::cancellation,
                                journey,
                                bundle->owner(),
                                {host.key, Cancellation{journey, expires}},
                                expires});
        }
    });
}

std::vector<Desk::Journey> Desk::journeys() {
    return store_.rows<Journey>("SELECT id, name, expires FROM journeys ORDER BY rowid DESC");
}

JourneyId Desk::find(const std::string& which) {
    if (const auto named = store_.value<JourneyId>(
            "SELECT id FROM journeys WHERE ?1 IN ('', name) ORDER BY rowid DESC LIMIT 1", which))
        return *named;
    if (which.empty()) throw Error("journeys", "none has been sent with this key", "see weir-agent send --help");
    const auto found = store_.column<JourneyId>("SELECT id FROM journeys WHERE instr(hex(id), upper(?)) = 1", which);
    if (found.size() == 1) return found[0];
    throw Error(
        which,
        found.empty() ? "no journey has that name or id" : fmt::format("it could mean {} journeys", found.size()),
        "weir-agent where --list shows them");
}

OpenDossier Desk::open(const JourneyId& journey) {
    const agent::Bundle* bundle = sent(journey);
    if (!bundle) throw Error(store_.name(), "it has lost the journey " + agent::short_hex(journey));
    OpenDossier opened{journey, {*bundle}};
    update(opened);
    return opened;
}

bool Desk::update(OpenDossier& open) {
    const Database::Transaction snapshot(store_, false);
    open.dossier.is_cancelled = store_.number("SELECT 1 FROM cancellations WHERE owner = ? AND journey = ?",
                                              open.dossier.sent.owner(), open.journey);
    const auto news = store_.rows<std::tuple<uint64_t, Store::ParcelId>>(
        "SELECT number, parcel FROM evidence WHERE journey = ? AND number > ? ORDER BY number", open.journey,
        open.read_up_to);
    for (const auto& [number, parcel] : news) {
        const auto plain = store_.unwrap(open.journey, parcel);
        if (!plain) throw Error(store_.name(), "part of the journey " + agent::short_hex(open.journey) + " is damaged");
        std::visit([&](auto evidence) { add_evidence(open.dossier, std::move(evidence)); },
                   agent::decode_own<Evidence>(*plain, store_.name()));
        open.read_up_to = number;
    }
    return !news.empty();
}

std::map<PublicKey, Reply::Status> Desk::untaken(const JourneyId& journey) {
    std::map<PublicKey, Reply::Status> hosts;
    for (const auto& [host, status] : store_.rows<std::tuple<PublicKey, Reply::Status>>(
             "SELECT recipient, status FROM guards WHERE journey = ? AND status < ? AND NOT is_home", journey,
             Reply::Status::holding))
        hosts[host] = status;
    return hosts;
}

std::vector<PublicKey> Desk::uncancelled(const JourneyId& journey) {
    return store_.column<PublicKey>("SELECT recipient FROM outbox WHERE journey = ? AND +kind = ?", journey,
                                    outbox::Kind::cancellation);
}

}  // namespace weir::host
