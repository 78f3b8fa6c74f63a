#include "user/host/custody/office.hpp"

#include <algorithm>
#include <numeric>
#include <thread>

#include "user/agent/answer/answer.hpp"
#include "vm/base/error.hpp"

namespace weir::host {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view cut_off_fact = "was cut off";

/// By the first key that the file had, so that it stays the same through rotations.
std::filesystem::path desk_file(const std::filesystem::path& folder, const agent::Keys& keys) {
    const agent::SecretKey& first = keys.former.empty() ? keys.current : keys.former.back().key;
    return folder / ("journeys-" + agent::short_hex(first.public_key().bytes) + ".db");
}

HostNews::Kind news_in(const agent::Statement& statement) {
    switch (statement.kind) {
    case agent::Statement::Kind::rejects: return HostNews::Kind::rejected;
    case agent::Statement::Kind::never_seen: return HostNews::Kind::never_seen;
    case agent::Statement::Kind::waiting: return HostNews::Kind::waiting;
    case agent::Statement::Kind::running: return HostNews::Kind::running;
    case agent::Statement::Kind::passed_on: return HostNews::Kind::passed_on;
    }
    std::abort();
}

const agent::Statement* rejection_by(const PublicKey& host, const agent::Dossier& dossier) {
    for (const auto& statement : dossier.statements)
        if (statement.signer == host && statement->kind == agent::Statement::Kind::rejects) return &statement.body;
    return nullptr;
}

}  // namespace

Office::Office(const std::filesystem::path& folder, const agent::Keys& keys, const CarrierSettings& carrier)
    : keys_(keys.all()), store_(desk_file(folder, keys), keys) {
    std::vector<Mailbox> mailboxes;
    for (const agent::SecretKey& key : keys_) mailboxes.push_back(key.public_key());
    carrier_ = open_carrier(carrier, mailboxes);
}

bool Office::use_carrier(const std::function<void()>& action) try {
    action();
    return true;
} catch (const Error& error) {
    trouble_ = error.what();
    store_.remember(cut_off_fact, true);  // So that the next command does not blame a host either.
    return false;
}

void Office::deliver(const Effects& effects) {
    use_carrier([&] {
        for (const Outgoing& letter : effects.letters) carrier_->send(letter.to, letter.id, letter.sealed(store_));
    });
}

bool Office::serve_once(Duration wait) {
    trouble_.reset();
    size_t taken = 0;
    const auto take = [&](Bytes sealed) {
        if (const auto letter = open_letter(sealed, keys_)) deliver(desk_.receive(*letter, agent::now()));
    };
    if (!use_carrier([&] { taken = carrier_->receive(wait, take); }) || trouble_) return false;
    // Nobody is called silent while there may be a letter from them.
    if (taken != 0) return true;
    if (fact_in<bool>(store_, cut_off_fact).value_or(false)) {
        desk_.resume(agent::now());
        store_.remember(cut_off_fact, false);
    }
    const Effects effects = desk_.tick(agent::now());
    deliver(effects);
    return !trouble_ && !effects.letters.empty();
}

void Office::serve_until(Time deadline, const std::function<bool()>& is_done) {
    // Another command may take the letter that this one waits for, so the store is looked at this often too.
    constexpr Duration longest_wait = 50ms;
    while (!is_done() && agent::now() < deadline) {
        serve_once(std::clamp(deadline - agent::now(), 1ms, longest_wait));
        if (trouble_) std::this_thread::sleep_for(longest_wait);
    }
}

void Office::catch_up(const std::function<bool()>& has_enough) {
    for (const Time start = agent::now(); serve_once(0ms);)
        if (const Duration taken = agent::now() - start; taken > 1min || (taken > 250ms && has_enough())) break;
    desk_.sweep(agent::now());
}

std::vector<HostNews> Office::send(const agent::Bundle& launched, Duration wait) {
    const JourneyId journey = launched.journey();
    deliver(desk_.send(launched, agent::now()));
    if (trouble_) return {};
    serve_until(agent::now() + wait, [&] { return desk_.untaken(journey).empty(); });
    catch_up([] { return true; });

    const auto untaken = desk_.untaken(journey);
    const agent::Dossier dossier = desk_.open(journey).dossier;
    std::vector<agent::Handover> handovers = launched.last_entry()->next;
    for (const agent::Link& own : dossier.receipts)
        if (own.entry.signer == launched.owner())
            handovers.insert(handovers.end(), own.entry->next.begin(), own.entry->next.end());
    std::vector<HostNews> news;
    for (const agent::Handover& handover : handovers) {
        if (handover.to.is_home()) continue;
        const auto& [name, key] = launched.charter->hosts[handover.to.host()];
        const auto is_given_up = [&](const agent::Link& own) {
            return own.entry.signer == launched.owner() && own.entry->leg == handover.to;
        };
        HostNews& said = news.emplace_back(HostNews{name});
        if (const agent::Statement* rejection = rejection_by(key, dossier))
            said = {name, HostNews::Kind::rejected, rejection->text};
        else if (untaken.contains(key))
            said.kind = untaken.at(key) == Reply::Status::busy ? HostNews::Kind::busy : HostNews::Kind::silent;
        else if (std::ranges::none_of(dossier.receipts, is_given_up))
            said.kind = HostNews::Kind::taken;
    }
    return news;
}

std::map<PublicKey, agent::Statement> Office::ask(OpenDossier& open, const std::vector<agent::HostIndex>& hosts,
                                                  Duration wait) {
    std::set<agent::Signature> old;
    for (const auto& statement : open.dossier.statements) old.insert(statement.signature);
    std::map<PublicKey, agent::Statement> replies;
    deliver(desk_.inquire(open.journey, hosts, agent::now()));
    serve_until(agent::now() + wait, [&] {
        desk_.update(open);
        for (const auto& statement : open.dossier.statements)
            if (statement->kind != agent::Statement::Kind::rejects && !old.contains(statement.signature))
                replies[statement.signer] = statement.body;
        return replies.size() >= hosts.size() || trouble_;
    });
    return replies;
}

agent::Dossier Office::collect(const JourneyId& journey, Duration wait) {
    constexpr Duration wait_for_statements = 1s;
    const Time deadline = agent::now() + wait;
    OpenDossier open = desk_.open(journey);
    agent::Progress progress = agent::progress_of(open.dossier);
    const auto is_settled = [&] {
        if (desk_.update(open)) progress = agent::progress_of(open.dossier);
        return progress.is_settled;
    };
    catch_up(is_settled);
    // Asking has hosts send again whatever the carrier has lost.
    for (Duration quiet = 2s; !is_settled() && agent::now() < deadline; quiet = std::min<Duration>(2 * quiet, 30s)) {
        serve_until(std::min(deadline, agent::now() + quiet), is_settled);
        progress = agent::progress_of(open.dossier);
        if (!progress.is_settled && agent::now() < deadline)
            deliver(desk_.inquire(journey, progress.worth_asking, agent::now()));
    }
    if (!trouble_) ask(open, progress.worth_asking, wait_for_statements);
    return std::move(open.dossier);
}

std::vector<HostNews> Office::where(const JourneyId& journey, Duration wait) {
    catch_up([] { return false; });
    OpenDossier open = desk_.open(journey);
    const std::vector<agent::Destination>& hosts = open.dossier.sent.charter->hosts;
    std::vector<agent::HostIndex> all(hosts.size());
    std::iota(all.begin(), all.end(), 0);
    const auto replies = ask(open, all, wait);
    std::vector<HostNews> news;
    for (const auto& [name, key] : hosts) {
        HostNews& said = news.emplace_back(HostNews{name});
        if (replies.contains(key)) said.kind = news_in(replies.at(key));
        const agent::Statement* rejection = rejection_by(key, open.dossier);
        if (rejection && said.kind == HostNews::Kind::never_seen)
            said = {name, HostNews::Kind::rejected, rejection->text};
    }
    return news;
}

std::vector<HostNews> Office::cancel(const JourneyId& journey, Duration wait) {
    deliver(desk_.cancel(journey, agent::now()));
    serve_until(agent::now() + wait, [&] { return trouble_ || desk_.uncancelled(journey).empty(); });
    const std::vector<PublicKey> silent = desk_.uncancelled(journey);
    const agent::Dossier dossier = desk_.open(journey).dossier;
    std::vector<HostNews> news;
    for (const auto& [name, key] : dossier.sent.charter->hosts)
        news.push_back({name, std::ranges::count(silent, key) ? HostNews::Kind::silent : HostNews::Kind::cancelled});
    return news;
}

}  // namespace weir::host
