#include "user/agent/answer/inquiry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/chain.hpp"
#include "user/agent/route.hpp"
#include "user/agent/wording.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::answering {
namespace {

/// Puts entries, which come in any order and any number of times, through one chain.
class Gathering {
public:
    explicit Gathering(Inquiry& inquiry)
        : inquiry_(inquiry),
          steps_(inquiry.answer.steps),
          chain_(inquiry.dossier.sent.charter, inquiry.answer.journey) {}

    void run() {
        const Dossier& dossier = inquiry_.dossier;
        if (const auto flaw = chain_.add(dossier.sent.trail, dossier.sent.to, dossier.sent.state))
            throw Error("the agent that was sent", *flaw);
        for (const Link& link : dossier.sent.trail) offer(link, false);
        for (const Link& link : dossier.receipts) offer(link, true);
        for (const Homecoming& homecoming : dossier.homecomings)
            for (const Link& link : homecoming.trail) offer(link, false);
        for (const auto& [parent, orphan] : waiting_) take(orphan);
        link_steps();
        for (const Homecoming& homecoming : dossier.homecomings) receive(homecoming);
        find_pending();
    }

private:
    struct Copy {
        const Link* link;
        Digest digest;
        bool is_receipt;
    };

    void offer(const Link& link, bool is_receipt) {
        for (std::vector<Copy> ready{{&link, link.entry.digest(), is_receipt}}; !ready.empty();) {
            const Copy copy = ready.back();
            ready.pop_back();
            const std::vector<Digest>& parents = copy.link->entry->parents;
            const auto missing = std::ranges::find_if(parents, [&](const Digest& one) { return !chain_.find(one); });
            if (missing != parents.end()) {
                waiting_.emplace(*missing, copy);
                continue;
            }
            take(copy);
            while (chain_.find(copy.digest) && waiting_.contains(copy.digest))
                ready.push_back(waiting_.extract(copy.digest).mapped());
        }
    }

    void take(const Copy& copy) {
        const auto& [entry, findings] = *copy.link;
        if (!index_.contains(copy.digest)) {
            if (!admit(copy)) return;
        } else if (copy.is_receipt && !entry.is_genuine()) {
            return reject(copy, "was changed after it was signed");
        }
        const Link*& sealed = inquiry_.sealed[index_.at(copy.digest)];
        if (findings.empty() || (sealed && sealed->findings == findings)) return;
        if (entry->findings == digest_of_findings(findings))
            sealed = copy.link;
        else
            reject(copy, "has an altered result");
    }

    bool admit(const Copy& copy) {
        const Signed<Entry>& entry = copy.link->entry;
        const auto fault = chain_.add(entry);
        if (fault && fault->kind == Chain::Fault::Kind::forged) {
            reject(copy, fault->cause);
            return false;
        }
        Step step{entry.body, copy.digest};
        if (entry->outcome != Outcome::launched) step.signer = inquiry_.host_with(entry.signer);
        if (fault) step.footing = Step::Footing::orphaned;
        if (fault && fault->kind == Chain::Fault::Kind::unlawful) {
            step.footing = Step::Footing::unlawful;
            blame(step.signer, fmt::format("signed entry {}, which {}", short_hex(copy.digest), fault->cause));
        }
        if (entry.signer == inquiry_.dossier.sent.owner()) by_owner_.insert(steps_.size());
        index_[copy.digest] = steps_.size();
        steps_.push_back(std::move(step));
        inquiry_.sealed.push_back(nullptr);
        return true;
    }

    /// Anyone can make a forgery in any name. One in a trail is laid to the trail's sender, but a receipt has none.
    void reject(const Copy& copy, std::string_view cause) {
        if (!copy.is_receipt) return;
        const std::string name = name_of(inquiry_.dossier.sent.charter, copy.link->entry.signer);
        inquiry_.answer.flaws.push_back(fmt::format("a receipt in the name of {} {}", name, cause));
    }

    void blame(std::optional<HostIndex> host, const std::string& deed) {
        if (host) return inquiry_.remark(host, Standing::tampering, deed);
        inquiry_.answer.flaws.push_back("someone who is not one of its hosts " + deed);
    }

    void link_steps() {
        for (size_t number = 0; number < steps_.size(); ++number) {
            Step& step = steps_[number];
            step.has_result = inquiry_.sealed[number] != nullptr;
            for (const Digest& parent : step.entry.parents)
                if (index_.contains(parent)) step.parents.push_back(index_.at(parent));
            if (step.footing != Step::Footing::unlawful && is_leg(inquiry_.charter, step.entry.leg))
                inquiry_.steps_at[step.entry.leg].push_back(number);
            const auto is_unlawful = [&](size_t parent) { return steps_[parent].footing == Step::Footing::unlawful; };
            if (std::ranges::any_of(step.parents, is_unlawful))
                blame(step.signer,
                      fmt::format("signed entry {} on to one that breaks the rules", short_hex(step.digest)));
        }
    }

    /// An honest host checks what it is handed and signs last, so any flaw at all is the sender's.
    void receive(const Homecoming& homecoming) {
        auto flaw = chain_.add(homecoming.trail, Leg{}, homecoming.state);
        if (!flaw && homecoming.trail.back().entry.signer != homecoming.sender) flaw = "its last entry is another's";
        if (!flaw && !homecoming.has_own_cargo) flaw = "its programs are not those that were sent";
        const auto sender = inquiry_.host_with(homecoming.sender);
        if (flaw) {
            if (sender) sent_flawed_.insert(*sender);
            return blame(sender, "sent the agent home with a flaw: " + *flaw);
        }
        const size_t last = index_.at(homecoming.trail.back().entry.digest());
        if (!std::exchange(steps_[last].came_home, true)) inquiry_.returns.push_back({last, &homecoming.state});
    }

    void find_pending() {
        std::set<std::pair<size_t, Leg>> answered;
        for (const Step& step : steps_)
            if (step.footing == Step::Footing::sound)
                for (const size_t parent : step.parents) answered.emplace(parent, step.entry.leg);
        for (size_t number = 0; number < steps_.size(); ++number) {
            const Step& step = steps_[number];
            if (step.footing != Step::Footing::sound) continue;
            for (const Handover& handover : step.entry.next) {
                const Leg& to = handover.to;
                const bool is_done =
                    to.is_home() ? step.came_home || by_owner_.contains(number) || sent_flawed_.contains(*step.signer)
                                 : answered.contains({number, to}) || sent_flawed_.contains(to.host());
                if (!is_done) inquiry_.pending.push_back({number, to});
            }
        }
    }

    Inquiry& inquiry_;
    std::vector<Step>& steps_;
    Chain chain_;
    std::map<Digest, size_t> index_;
    std::multimap<Digest, Copy> waiting_;  ///< By a parent that they lack.
    std::set<size_t> by_owner_;
    std::set<HostIndex> sent_flawed_;
};

void hear_statements(Inquiry& inquiry) {
    for (const Signed<Statement>& statement : inquiry.dossier.statements) {
        const auto host = inquiry.host_with(statement.signer);
        const bool is_for_owner =
            statement->kind == Statement::Kind::rejects || statement->owner == inquiry.dossier.sent.owner();
        if (host && statement->journey == inquiry.answer.journey && is_for_owner && statement.is_genuine())
            inquiry.words[*host].push_back(&statement.body);
        else if (host)
            inquiry.answer.flaws.push_back(fmt::format(
                "a statement in the name of {} is not what it signed for this journey", inquiry.name(host)));
    }
    for (auto& words : inquiry.words) std::ranges::stable_sort(words, {}, &Statement::time);
}

}  // namespace

Inquiry::Inquiry(const Dossier& evidence, Time at)
    : dossier(evidence), charter(evidence.sent.charter.body), time(at), words(charter.hosts.size()) {
    answer.journey = dossier.sent.journey();
    answer.hosts.resize(charter.hosts.size());
    for (HostIndex index = 0; const Destination& host : charter.hosts) host_by_key[host.key] = index++;
    Gathering(*this).run();
    hear_statements(*this);
}

void Inquiry::remark(std::optional<HostIndex> host, Standing standing, std::string text) {
    if (!host) return;
    Answer::Host& report = answer.hosts[*host];
    report.standing = std::max(report.standing, standing);
    if (!text.empty()) report.evidence.push_back({standing, std::move(text)});
}

bool Inquiry::has_tampered(const Step& step) const {
    return step.signer && answer.hosts[*step.signer].standing == Standing::tampering;
}

std::optional<HostIndex> Inquiry::host_with(const PublicKey& key) const {
    const auto found = host_by_key.find(key);
    return found == host_by_key.end() ? std::nullopt : std::optional(found->second);
}

std::string Inquiry::name(std::optional<HostIndex> host) const { return host_name(charter, host); }

const Step& Inquiry::source_of(const Step& step) const {
    const Step* source = &step;
    while (source->footing == Step::Footing::sound && source->entry.outcome == Outcome::rerouted)
        source = &answer.steps[source->parents[0]];
    return *source;
}

bool Inquiry::is_ballot(const Step& step) const { return casts_vote(charter, source_of(step).entry); }

}  // namespace weir::agent::answering
