#include "user/agent/answer/answer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/answer/inquiry.hpp"
#include "user/agent/chain.hpp"
#include "user/agent/route.hpp"
#include "user/agent/wording.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace answering {
namespace {

/// A host can say that the agent chose this, and nothing can show otherwise. So the hosts after it are still missed.
void note_early_returns(Inquiry& inquiry) {
    for (const Step& step : inquiry.answer.steps) {
        const Entry& entry = step.entry;
        if (step.footing != Step::Footing::sound || entry.outcome != Outcome::visited) continue;
        if (!entry.next[0].to.is_home() || legs_after(inquiry.charter, entry.leg)[0].is_home()) continue;
        const bool has_reason = inquiry.answer.cargo.can_steer() || !step.findings || !step.shortfall.empty() ||
                                inquiry.dossier.is_cancelled || entry.left >= inquiry.charter.expires;
        const std::string text =
            fmt::format("sent the agent home from stage {} of {}{}", entry.leg.stage + 1, inquiry.charter.stages.size(),
                        has_reason ? "" : ", though it has no program that could choose that");
        inquiry.remark(step.signer, has_reason ? Standing::unremarkable : Standing::suspect, text);
        inquiry.answer.caveats.push_back(inquiry.name(step.signer) + ' ' + text);
    }
}

/// An answer with parts missing would fail such checks for that reason alone.
void check_whole(Inquiry& inquiry) {
    Answer& answer = inquiry.answer;
    if (!answer.shortfalls.empty()) return;
    State maps = answer.merged.maps;
    if (answer.carried.size() == 1) maps.insert(answer.carried[0].maps.begin(), answer.carried[0].maps.end());
    const Circumstances circumstances{.packets = answer.merged.packets, .spent = answer.spent};
    for (const std::string& text : inquiry.oracle.doubts_about_answer({inquiry.charter.maps, maps, {}, circumstances}))
        answer.shortfalls.push_back("the merged answer fails the manifest's check: " + text);
}

template <class Item>
void drop_repeats(std::vector<Item>& items, const auto& text_of) {
    std::set<std::string> seen;
    std::erase_if(items, [&](const Item& item) { return !seen.insert(std::invoke(text_of, item)).second; });
}

void sum_up(Answer& answer) {
    for (Answer::Host& host : answer.hosts) {
        std::ranges::stable_sort(host.evidence, std::greater(), &Answer::Remark::standing);
        drop_repeats(host.evidence, &Answer::Remark::text);
    }
    for (auto* texts : {&answer.shortfalls, &answer.flaws, &answer.caveats}) drop_repeats(*texts, std::identity());
    answer.is_complete = answer.shortfalls.empty();
    answer.is_intact =
        answer.flaws.empty() && std::ranges::count(answer.hosts, Standing::tampering, &Answer::Host::standing) == 0;
}

}  // namespace
}  // namespace answering

std::string_view word_for(Step::Footing footing) { return word_at(footing, {"sound", "orphaned", "unlawful"}); }

std::string_view word_for(Step::Use use) {
    return word_at(use, {"", "counted", "agreed", "dissented", "superseded", "left out"});
}

std::string_view name_of(Standing standing) {
    return word_at(
        standing, {"not reached", "awaited", "no evidence of tampering", "corroborated by replicas", "late", "disputed",
                   "short of resources", "denied access", "silent", "suspect", "outvoted", "tampering"});
}

Answer answer_from(const Dossier& dossier, const SecretKey* owner, Time time) {
    using namespace answering;
    constexpr std::string_view place = "the agent that was sent";
    const Bundle& sent = dossier.sent;
    if (const auto flaw = flaw_in(sent)) throw Error(place, *flaw);
    if (owner && owner->public_key() != sent.owner())
        throw Error(place, "its results are sealed to " + sent.owner().text(), "use that key");

    Inquiry inquiry(dossier, time);
    Answer& answer = inquiry.answer;
    answer.is_opened = owner != nullptr;
    answer.charter = sent.charter.body;
    answer.cargo = read_cargo(sent.cargo, sent.charter.body);
    answer.is_settled = progress_in(inquiry).is_settled;
    if (dossier.is_cancelled) answer.caveats.emplace_back("the owner cancelled it");
    judge_conduct(inquiry);
    if (owner) {
        inquiry.oracle = open_oracle(sent.charter.body, *owner);
        judge_findings(inquiry, *owner);
    }
    note_early_returns(inquiry);
    count_results(inquiry);
    find_carried(inquiry);
    check_whole(inquiry);
    sum_up(answer);
    return std::move(answer);
}

}  // namespace weir::agent
