// What signed entries and statements show of each host, with no result opened.
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/answer/inquiry.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/quantities.hpp"
#include "user/agent/route.hpp"
#include "user/agent/wording.hpp"

namespace weir::agent::answering {
namespace {

const PublicKey& key_of_signer(const Inquiry& inquiry, const Step& step) {
    return step.signer ? inquiry.charter.hosts[*step.signer].key : inquiry.dossier.sent.owner();
}

/// Whether the host says that it rejected something from whoever signed the step.
bool has_rejected(const Inquiry& inquiry, HostIndex host, const Step& step) {
    return std::ranges::any_of(inquiry.words[host], [&](const Statement* word) {
        return word->kind == Statement::Kind::rejects && word->sender == key_of_signer(inquiry, step);
    });
}

/// Its latest answer to the owner's question, or null.
const Statement* news_from(const Inquiry& inquiry, HostIndex host) {
    const Statement* latest = nullptr;
    for (const Statement* statement : inquiry.words[host])
        if (statement->kind != Statement::Kind::rejects) latest = statement;
    return latest;
}

std::string rough_duration_text(Duration duration) {
    using std::chrono::seconds;
    return duration_text(duration < seconds(2) ? std::max(duration, Duration{})
                                               : std::chrono::floor<seconds>(duration));
}

bool holds_agent(const Statement* news) { return news && news->kind != Statement::Kind::never_seen; }

/// An entry that the leg's own host signed, or null.
const Step* arrival_at(const Inquiry& inquiry, const Leg& leg) {
    const auto found = inquiry.steps_at.find(leg);
    if (found == inquiry.steps_at.end()) return nullptr;
    for (const size_t number : found->second)
        if (const Step& step = inquiry.answer.steps[number]; step.entry.outcome != Outcome::rerouted) return &step;
    return nullptr;
}

/// An honest host bills no more than it allowed, even for the run that used that up.
void judge_spending(Inquiry& inquiry) {
    Answer& answer = inquiry.answer;
    for (const Step& step : answer.steps) {
        if (!step.signer) continue;
        const uint64_t spent = step.entry.spent;
        answer.spent = saturated_sum(answer.spent, spent);
        answer.hosts[*step.signer].spent = saturated_sum(answer.hosts[*step.signer].spent, spent);
        if (step.footing != Step::Footing::sound) continue;
        uint64_t handed = 0;
        for (const size_t parent : step.parents)
            handed = saturated_sum(handed, answer.steps[parent].entry.handover_to(step.entry.leg)->currency);
        if (spent > handed)
            inquiry.remark(step.signer, Standing::tampering, fmt::format("spent {}, and was handed {}", spent, handed));
    }
    for (HostIndex host = 0; host < answer.hosts.size(); ++host)
        if (const uint64_t spent = answer.hosts[host].spent; spent > inquiry.charter.ceiling)
            inquiry.remark(host, Standing::tampering,
                           fmt::format("spent {}, against a ceiling of {}", spent, inquiry.charter.ceiling));
}

void blame_for_both(Inquiry& inquiry, const Step& one, const Step& other, std::string_view deed) {
    const auto summary = [&](const Step& step) {
        return fmt::format("{} ({}, sent {})", short_hex(step.digest), word_for(step.entry.outcome),
                           destinations_text(inquiry.charter, step.entry));
    };
    inquiry.remark(
        other.signer, Standing::tampering,
        fmt::format("{} at stage {}: {} and {}", deed, one.entry.leg.stage + 1, summary(one), summary(other)));
}

/// Forks are lawful, since a host that was given up on may yet pass the agent on. Saying two things of one event is
/// not.
void judge_forks_at(Inquiry& inquiry, const std::vector<size_t>& numbers) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    const Step* decision = nullptr;
    std::map<size_t, const Step*> replies, reroutings;  // By the step that handed the agent over.
    for (const size_t number : numbers) {
        const Step& step = steps[number];
        if (is_decision(step.entry) && decision) {
            blame_for_both(inquiry, *decision, step, "signed two different entries for one visit");
            continue;
        }
        if (is_decision(step.entry)) decision = &step;
        if (step.footing != Step::Footing::sound) continue;
        const size_t parent = step.parents[0];
        if (step.entry.outcome == Outcome::rerouted) {
            const Step& first = *reroutings.emplace(parent, &step).first->second;
            if (first.entry.next != step.entry.next)
                blame_for_both(inquiry, first, step, "signed conflicting reroutings of one hand-over");
        } else if (!inquiry.is_ballot(steps[parent]) && !replies.emplace(parent, &step).second) {
            blame_for_both(inquiry, *replies[parent], step, "signed two different entries for one hand-over");
        }
    }
}

void dispute(Inquiry& inquiry, const Step& rerouting, const std::string& reply) {
    const HostIndex host = rerouting.entry.leg.host();
    const std::string text =
        fmt::format("is in a dispute: {} says that {} was silent until {}, but {}; a cut link can make both true",
                    inquiry.name(rerouting.signer), inquiry.name(host), time_text(rerouting.entry.left), reply);
    inquiry.remark(rerouting.signer, Standing::disputed, text);
    inquiry.remark(host, Standing::disputed, text);
}

/// That a host was dead is only ever the word of whoever gave up on it.
void judge_rerouting(Inquiry& inquiry, const Step& step) {
    const HostIndex host = step.entry.leg.host();
    const Time handed = inquiry.answer.steps[step.parents[0]].entry.left;
    const Time given_up = step.entry.left;
    const Step* arrival = arrival_at(inquiry, step.entry.leg);
    const Statement* news = news_from(inquiry, host);
    if (!arrival && has_rejected(inquiry, host, step)) return;

    const std::string claimant = inquiry.name(step.signer);
    std::string waited = rough_duration_text(given_up - handed);
    // That is no offence, since a rejection or a recall ends the wait, and the owner may not have heard of it.
    if (given_up - handed < inquiry.charter.patience) waited += " (less than the manifest's patience)";
    if (arrival && arrival->entry.left <= given_up) {
        dispute(inquiry, step,
                fmt::format("{} signed that it passed the agent on at {}", inquiry.name(host),
                            time_text(arrival->entry.left)));
    } else if (arrival || holds_agent(news)) {
        inquiry.remark(host, Standing::late,
                       fmt::format("was given up on by {} after {}, but says that it had the agent", claimant, waited));
    } else if (news && news->up_since <= handed && news->time >= given_up) {
        dispute(inquiry, step,
                fmt::format("{} signed that it has been up since {} and was never sent the agent", inquiry.name(host),
                            time_text(news->up_since)));
    } else {
        inquiry.remark(host, Standing::silent,
                       fmt::format("was silent, by the word of {}, which gave up after {}", claimant, waited));
    }
}

/// A host that hides its first hand-over and signs another leaves the next host's receipt with nothing to follow.
void judge_orphan(Inquiry& inquiry, const Step& orphan) {
    const Leg& leg = orphan.entry.leg;
    inquiry.answer.caveats.push_back(fmt::format("entry {} by {} follows one that has not come home",
                                                 short_hex(orphan.digest), inquiry.name(orphan.signer)));
    if (!is_leg(inquiry.charter, leg) || leg.stage == 0 || leg.path.size() > 1 || !orphan.parents.empty()) return;
    const Stage& before = inquiry.charter.stages[leg.stage - 1];
    const Step* last = arrival_at(inquiry, {static_cast<uint16_t>(leg.stage - 1), {before.hosts[0]}});
    if (before.kind != Stage::Kind::visit || !last || last->entry.outcome != Outcome::visited ||
        last->footing != Step::Footing::sound || orphan.entry.outcome == Outcome::rerouted)
        return;
    if (!last->entry.next[0].to.is_home()) return;
    const std::string text =
        fmt::format("is in a dispute: {0} signed that it sent the agent home, but {1} signed that it came on to {1}",
                    inquiry.name(last->signer), inquiry.name(orphan.signer));
    inquiry.remark(last->signer, Standing::disputed, text);
    inquiry.remark(orphan.signer, Standing::disputed, text);
}

Duration longest_visit(const Charter& charter, const Leg& leg) {
    return (is_rendezvous(charter, leg) ? charter.rendezvous->wait : charter.stay.time) + charter.patience;
}

void judge_visit(Inquiry& inquiry, const Step& step) {
    const Entry& entry = step.entry;
    if (entry.outcome == Outcome::refused)
        inquiry.remark(step.signer, Standing::denied_access, inquiry.answer.is_opened ? "" : "refused the agent");
    if (entry.outcome != Outcome::visited) return;
    Duration down{};
    for (const Gap& gap : entry.gaps)
        down = std::min<Duration>(down + std::max(gap.to - gap.from, Duration{}), entry.left.time_since_epoch());
    if (!entry.gaps.empty()) {
        const std::string text =
            fmt::format("was down for {} of its visit, and saw nothing then", rough_duration_text(down));
        inquiry.remark(step.signer, Standing::short_of_resources, text);
        inquiry.answer.caveats.push_back(inquiry.name(step.signer) + ' ' + text);
    }
    if (const Duration kept = entry.left - entry.arrived - down; kept > longest_visit(inquiry.charter, entry.leg))
        inquiry.remark(step.signer, Standing::late, "kept the agent for " + rough_duration_text(kept));
    const auto is_detour = [](const Handover& handover) { return handover.to.path.size() > 1; };
    if (!inquiry.answer.cargo.can_steer() && std::ranges::any_of(entry.next, is_detour))
        inquiry.remark(step.signer, Standing::tampering,
                       fmt::format("sent the agent to {}, though it has no program that could choose that",
                                   destinations_text(inquiry.charter, entry)));
}

void judge_silence(Inquiry& inquiry, const Inquiry::Pending& pending) {
    const Step& step = inquiry.answer.steps[pending.step];
    if (pending.to.is_home() || arrival_at(inquiry, pending.to) || has_rejected(inquiry, pending.to.host(), step))
        return;
    const Statement* news = news_from(inquiry, pending.to.host());
    const bool is_overdue =
        inquiry.is_past_hope() || inquiry.time > step.entry.left + longest_visit(inquiry.charter, pending.to);
    const char* reply = !news               ? "has not answered"
                        : holds_agent(news) ? "says that it has had it"
                                            : "says that it has not seen it";
    inquiry.remark(pending.to.host(),
                   !is_overdue ? Standing::awaited
                   : news      ? Standing::late
                               : Standing::silent,
                   fmt::format("was sent the agent at {}, by the word of {}, and {}", time_text(step.entry.left),
                               inquiry.name(step.signer), reply));
}

/// Who has signed that they handed the agent to which host, for a visit that the host has signed nothing for.
using Untaken = std::set<std::pair<PublicKey, HostIndex>>;

Untaken untaken_handovers(const Inquiry& inquiry) {
    Untaken untaken;
    for (const Step& step : inquiry.answer.steps)
        for (const Handover& handover : step.entry.next)
            if (!handover.to.is_home() && !arrival_at(inquiry, handover.to))
                untaken.emplace(key_of_signer(inquiry, step), handover.to.host());
    return untaken;
}

/// Anyone can draw a rejection by sending rubbish, so one counts only if it explains a hand-over that came to nothing.
void judge_rejection(Inquiry& inquiry, HostIndex host, const Statement& statement, const Untaken& untaken) {
    const std::string reason = quotation(statement.text);
    const PublicKey sender_key = statement.sender.value_or(PublicKey{});
    const std::string from = name_of(inquiry.dossier.sent.charter, sender_key);
    if (!untaken.contains({sender_key, host}))
        return inquiry.answer.caveats.push_back(
            fmt::format("{} says that it turned away a letter from {}: {}", inquiry.name(host), from, reason));
    const auto sender = inquiry.host_with(sender_key);
    inquiry.remark(host, Standing::denied_access,
                   fmt::format("would not take the agent{}: {}", sender ? " from " + from : "", reason));
    if (statement.blames_sender(inquiry.dossier.sent.owner()))
        inquiry.remark(sender, Standing::disputed,
                       fmt::format("passed on a flawed agent, by the word of {}: {}", inquiry.name(host),
                                   statement.is_for_flaw ? reason : "its letter named another owner"));
}

}  // namespace

void judge_conduct(Inquiry& inquiry) {
    judge_spending(inquiry);
    for (const auto& [leg, numbers] : inquiry.steps_at) judge_forks_at(inquiry, numbers);
    for (const Step& step : inquiry.answer.steps) {
        inquiry.remark(step.signer, Standing::unremarkable, "");
        if (step.footing == Step::Footing::unlawful) continue;
        if (step.footing == Step::Footing::orphaned) judge_orphan(inquiry, step);
        if (step.entry.outcome != Outcome::rerouted)
            judge_visit(inquiry, step);
        else if (step.footing == Step::Footing::sound)
            judge_rerouting(inquiry, step);
    }
    for (const Inquiry::Pending& pending : inquiry.pending) judge_silence(inquiry, pending);
    const Untaken untaken = untaken_handovers(inquiry);
    for (HostIndex host = 0; host < inquiry.words.size(); ++host)
        for (const Statement* word : inquiry.words[host])
            if (word->kind == Statement::Kind::rejects) judge_rejection(inquiry, host, *word, untaken);
}

}  // namespace weir::agent::answering
