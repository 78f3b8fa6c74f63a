// Whether more is to come.
#include <algorithm>

#include "user/agent/answer/inquiry.hpp"
#include "user/agent/route.hpp"

namespace weir::agent {
namespace answering {
namespace {

/// Takes every entry at its word, and follows no digest. A forged one can only make the owner wait or ask.
class Glance {
public:
    explicit Glance(const Dossier& dossier) {
        for (const Link& link : dossier.sent.trail) see(link.entry);
        for (const Link& link : dossier.receipts) see(link.entry);
        for (const Homecoming& homecoming : dossier.homecomings) {
            for (const Link& link : homecoming.trail) see(link.entry);
            senders_.insert(homecoming.sender);
        }
        senders_.insert(dossier.sent.owner());
    }

    /// Nothing, unless it is plainly still under way.
    std::optional<Progress> progress(const Charter& charter) const {
        std::set<HostIndex> holders, given_up;
        for (const auto& [leg, news] : legs_) {
            if (news.is_reached || !is_leg(charter, leg) || senders_.contains(charter.hosts[leg.host()].key)) continue;
            (news.is_given_up ? given_up : holders).insert(leg.host());
        }
        for (HostIndex index = 0; index < charter.hosts.size(); ++index)
            if (homeward_.contains(charter.hosts[index].key) && !senders_.contains(charter.hosts[index].key))
                holders.insert(index);
        if (holders.empty()) return std::nullopt;
        holders.merge(given_up);
        return Progress{false, {holders.begin(), holders.end()}};
    }

private:
    struct News {
        bool is_reached = false;
        bool is_given_up = false;
    };

    void see(const Signed<Entry>& entry) {
        News& news = legs_[entry->leg];
        (entry->outcome == Outcome::rerouted ? news.is_given_up : news.is_reached) = true;
        for (const Handover& handover : entry->next) {
            legs_.try_emplace(handover.to);
            if (handover.to.is_home()) homeward_.insert(entry.signer);
        }
    }

    std::map<Leg, News> legs_;
    std::set<PublicKey> homeward_, senders_;
};

}  // namespace

Progress progress_in(const Inquiry& inquiry) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    std::set<HostIndex> holders, given_up;
    for (const auto& [step, to] : inquiry.pending) holders.insert(to.is_home() ? *steps[step].signer : to.host());
    for (const auto& [leg, numbers] : inquiry.steps_at) {
        std::set<Outcome> outcomes;
        bool lacks_something = false;
        for (const size_t number : numbers) {
            const Step& step = steps[number];
            outcomes.insert(step.entry.outcome);
            const bool lacks_result = step.entry.findings && step.entry.sent_findings_home && !step.has_result;
            lacks_something |= (lacks_result || step.footing == Step::Footing::orphaned) && !inquiry.has_tampered(step);
        }
        if (outcomes.erase(Outcome::rerouted) != 0 && outcomes.empty()) given_up.insert(leg.host());
        // A repeat says that there was a first time, on a fork that is yet to be heard of.
        if (lacks_something || outcomes == std::set{Outcome::repeated}) holders.insert(leg.host());
    }
    const bool is_settled = holders.empty() || inquiry.is_past_hope();
    holders.merge(given_up);
    return {is_settled, {holders.begin(), holders.end()}};
}

}  // namespace answering

Progress progress_of(const Dossier& dossier, Time time) {
    const Charter& charter = dossier.sent.charter.body;
    if (time <= charter.expires)
        if (auto progress = answering::Glance(dossier).progress(charter)) return *progress;
    return answering::progress_in(answering::Inquiry(dossier, time));
}

}  // namespace weir::agent
