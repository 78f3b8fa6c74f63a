// Each host's findings, held to its own entry, to the assertions and to the oracle.
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/admit.hpp"
#include "user/agent/answer/inquiry.hpp"
#include "user/agent/images.hpp"
#include "user/agent/quantities.hpp"
#include "user/agent/route.hpp"
#include "user/agent/vote.hpp"
#include "user/agent/wording.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::answering {
namespace {

using Role = MapTerms::Role;

const Maps& specs_of(const Inquiry& inquiry) { return inquiry.answer.cargo.maps(); }

void require_form(const Inquiry& inquiry, const State& state, Role role) {
    for (const auto& [index, image] : state) {
        if (index >= inquiry.charter.maps.size() || inquiry.charter.maps[index].role != role)
            throw Error("its result", "it holds a map that has no place there");
        entries_in(image, inquiry.charter.maps[index]);
        // Carried state may be as the host before made it, so a host does not answer for its size.
        if (role == Role::result && !image.empty()) entries_for(specs_of(inquiry)[index], image);
    }
}

/// Throws an `Error` if no honest host could have sealed them.
Findings checked_findings(const Inquiry& inquiry, const Link& link, const SecretKey& owner) {
    Findings findings = open_findings(link, owner);
    require_form(inquiry, findings.results, Role::result);
    for (const auto& [index, events] : findings.events)
        if (index >= specs_of(inquiry).size() || !carries_events(specs_of(inquiry)[index]))
            throw Error("its result", "it has events from a map that sends none");
    if ((findings.came && findings.came->digest() != link.entry->state_in) ||
        (findings.went && findings.went->digest() != link.entry->state_out))
        throw Error("its result", "it gives a carried state other than the one that was signed");
    if (findings.went) require_form(inquiry, findings.went->maps, Role::carried);
    return findings;
}

std::string listed_quotations(const std::vector<std::string>& texts) {
    std::vector<std::string> quotations;
    for (const std::string& text : texts) quotations.push_back(quotation(text));
    return listed(quotations);
}

std::optional<Answer::Remark> shortfall_in(const Inquiry& inquiry, const Step& step) {
    const Findings& findings = *step.findings;
    const auto lack = [](std::string text) { return Answer::Remark{Standing::short_of_resources, std::move(text)}; };
    const std::string after = fmt::format("after {} packets", findings.packets);
    switch (findings.ending) {
        using enum Findings::Ending;
    case stayed: break;
    case spent: return lack(fmt::format("ran out of its allowance of {} {}", findings.allowance, after));
    case moved_on: return {{Standing::unremarkable, "says that the agent moved on without a stay"}};
    case evicted: return {{Standing::denied_access, "evicted the agent " + after}};
    case cancelled: return {{Standing::unremarkable, "says that the journey was cancelled " + after}};
    case failed:
        return lack("could not finish the visit" +
                    (findings.objection ? ": " + objection_text(inquiry.answer.cargo, *findings.objection) : ""));
    }
    if (findings.skipped != 0) return lack(fmt::format("skipped {} packets for want of allowance", findings.skipped));
    if (!findings.withheld.empty())
        return {{Standing::denied_access, fmt::format("withheld {}, which its policy does not release to this owner",
                                                      listed_quotations(findings.withheld))}};
    if (!findings.left_behind.empty())
        return lack(
            fmt::format("left {} behind, for want of bytes or currency", listed_quotations(findings.left_behind)));

    const Stay& stay = inquiry.charter.stay;
    const Duration stayed = std::max(step.entry.left - step.entry.arrived, Duration{});
    // The margin is for a clock that is being slewed.
    if (findings.is_live && !is_rendezvous(inquiry.charter, step.entry.leg) && stayed < stay.time * 9 / 10 &&
        findings.packets < stay.packets.value_or(UINT64_MAX))
        return lack(fmt::format("kept the agent for {} of its {}", duration_text(stayed), duration_text(stay.time)));
    return std::nullopt;
}

/// The most that its packets, its other programs and the bytes that left can have cost.
Field::Number max_cost(const Inquiry& inquiry, const Step& step, size_t sealed_size) {
    const Maps& specs = specs_of(inquiry);
    Field::Number cost =
        Field::Number{step.findings->packets} * std::min<uint64_t>(inquiry.oracle.max_price, INT32_MAX);
    for (size_t index = 0; const MapTerms& map : inquiry.charter.maps) {
        if (map.role == Role::outbox) return UINT64_MAX;
        if (map.role != Role::local) cost += largest_image(specs[index]);
        ++index;
    }
    for (const Duty& duty : inquiry.answer.cargo.duties)
        if (!duty.takes_packets()) cost += Field::Number{max_aide_price} * duty.most_runs(specs);
    return cost + sealed_size;
}

void doubt(Inquiry& inquiry, Step& step, Standing standing, std::string text) {
    step.is_doubted = true;
    inquiry.remark(step.signer, standing, std::move(text));
}

void judge_assertions(Inquiry& inquiry, Step& step) {
    step.rulings = review_assertions(inquiry.charter, inquiry.answer.cargo, *step.findings);
    const auto is_bad_start = [](const Ruling& ruling) {
        return ruling.kind == Assertion::Kind::precondition && ruling.outcome == Ruling::Outcome::failed;
    };
    // An agent that came in a bad state fails its assertions through no fault of this host's.
    const Step* giver = step.parents.size() == 1 ? &inquiry.source_of(inquiry.answer.steps[step.parents[0]]) : nullptr;
    const bool came_bad = giver && giver->signer && std::ranges::any_of(step.rulings, is_bad_start);
    for (const Ruling& ruling : step.rulings) {
        const std::string what = fmt::format("the {} at {} ({}){}{}", name_of(ruling.kind), ruling.place, ruling.text,
                                             ruling.detail.empty() ? "" : ": ", ruling.detail);
        if (ruling.is_want()) {
            inquiry.remark(step.signer, Standing::short_of_resources, "did not meet " + what);
        } else if (ruling.outcome == Ruling::Outcome::failed) {
            doubt(inquiry, step, came_bad ? Standing::disputed : Standing::suspect, "failed " + what);
            if (came_bad && is_bad_start(ruling))
                inquiry.remark(giver->signer, Standing::disputed,
                               fmt::format("passed on a state that, by the word of {}, fails {}",
                                           inquiry.name(step.signer), what));
        } else if (ruling.shows_tampering() && step.findings->left_behind.empty()) {
            const bool is_omitted = ruling.outcome == Ruling::Outcome::omitted;
            inquiry.remark(step.signer, Standing::tampering, (is_omitted ? "left out " : "misreported ") + what);
        }
    }
}

void consult_oracle(Inquiry& inquiry, Step& step, size_t sealed_size) {
    const Findings& findings = *step.findings;
    const uint64_t spent = step.entry.spent;
    if (inquiry.oracle.max_price != 0 && spent > max_cost(inquiry, step, sealed_size))
        inquiry.remark(step.signer, Standing::suspect,
                       fmt::format("charged {} for {} packets, none of which can cost over {}", spent, findings.packets,
                                   inquiry.oracle.max_price));
    if (!step.shortfall.empty() || is_rendezvous(inquiry.charter, step.entry.leg)) return;
    if (spent < findings.packets)
        doubt(inquiry, step, Standing::suspect,
              fmt::format("charged {} for {} packets, which is too little to have run them", spent, findings.packets));

    const Duration stayed = std::max(step.entry.left - step.entry.arrived, Duration{});
    const Circumstances circumstances{.packets = findings.packets,
                                      .allowance = findings.allowance,
                                      .milliseconds = static_cast<uint64_t>(stayed.count()),
                                      .spent = spent,
                                      .live = findings.is_live};
    for (std::string& text :
         inquiry.oracle.doubts_about_host({inquiry.charter.maps, findings.results, {}, circumstances}))
        doubt(inquiry, step, Standing::suspect, "gave an implausible result: " + text);
}

void judge_result(Inquiry& inquiry, Step& step, size_t sealed_size) {
    Findings& findings = *step.findings;
    if (step.entry.outcome == Outcome::refused) {
        const auto& objection = findings.objection;
        step.shortfall =
            "refused the agent" + (objection ? ": " + objection_text(inquiry.answer.cargo, *objection) : "");
        return inquiry.remark(step.signer, Standing::denied_access, step.shortfall);
    }
    if (const auto shortfall = shortfall_in(inquiry, step)) {
        step.shortfall = shortfall->text;
        inquiry.remark(step.signer, shortfall->standing, shortfall->text);
    }
    if (findings.lost_events != 0) {
        const std::string text = fmt::format("lost {} events, for want of bytes or currency", findings.lost_events);
        inquiry.remark(step.signer, Standing::short_of_resources, text);
        inquiry.answer.caveats.push_back(inquiry.name(step.signer) + ' ' + text);
    }
    judge_assertions(inquiry, step);
    // Otherwise a host could escape a check by leaving a map out.
    for (uint32_t index = 0; index < inquiry.charter.maps.size(); ++index)
        if (inquiry.charter.maps[index].role == Role::result && step.shortfall.empty()) findings.results[index];
    consult_oracle(inquiry, step, sealed_size);
}

/// States are known by their signed digests, so nobody can put a false ballot into the recount.
void recount(Inquiry& inquiry, const Step& step, const std::map<Digest, const State*>& states) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    const uint16_t number = inquiry.source_of(steps[step.parents[0]]).entry.leg.stage;
    const Stage& stage = inquiry.charter.stages[number];
    if (!states.contains(step.entry.state_in))
        return inquiry.remark(step.signer, Standing::suspect,
                              fmt::format("does not say what state it took from the vote of stage {}", number + 1));
    const State& taken = *states.at(step.entry.state_in);
    std::vector<const State*> ballots;
    for (const size_t parent : step.parents)
        if (const auto found = states.find(steps[parent].entry.state_out); found != states.end())
            ballots.push_back(found->second);

    // Without every ballot, it must still agree with some that are known, if no quorum could lack them all.
    const size_t unknown = step.parents.size() - ballots.size();
    const auto is_near = [&](const State* ballot) { return agree(inquiry.charter, stage, *ballot, taken); };
    const bool is_right = unknown == 0 ? count_votes(inquiry.charter, stage, ballots) == taken
                                       : unknown >= stage.quorum() || std::ranges::any_of(ballots, is_near);
    if (!is_right)
        inquiry.remark(step.signer, Standing::tampering,
                       fmt::format("went on from a state that the vote of stage {} did not give", number + 1));
}

void recount_votes(Inquiry& inquiry) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    std::map<Digest, const State*> states;
    for (const Step& step : steps) {
        if (step.findings && step.findings->came) states[step.entry.state_in] = &step.findings->came->maps;
        if (step.findings && step.findings->went) states[step.entry.state_out] = &step.findings->went->maps;
    }
    for (const Step& step : steps)
        if (step.footing == Step::Footing::sound && step.findings && inquiry.is_ballot(steps[step.parents[0]]))
            recount(inquiry, step, states);
}

}  // namespace

void judge_findings(Inquiry& inquiry, const SecretKey& owner) {
    for (size_t number = 0; number < inquiry.answer.steps.size(); ++number) {
        Step& step = inquiry.answer.steps[number];
        const Link* link = inquiry.sealed[number];
        if (step.footing == Step::Footing::unlawful || !is_decision(step.entry)) continue;
        if (!step.entry.findings && step.entry.outcome == Outcome::visited)
            inquiry.remark(step.signer, Standing::suspect, "signed for a visit, and sealed no result");
        if (!link) continue;
        try {
            step.findings = checked_findings(inquiry, *link, owner);
            judge_result(inquiry, step, link->findings.size());
        } catch (const Error& error) {
            step.findings.reset();
            inquiry.remark(step.signer, Standing::tampering, fmt::format("signed for a bad result ({})", error.what()));
        }
    }
    recount_votes(inquiry);
}

}  // namespace weir::agent::answering
