// The carried state at the journey's end. Forks can bring home several, and most of those are stale.
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/answer/inquiry.hpp"
#include "user/agent/route.hpp"
#include "user/agent/vote.hpp"
#include "user/agent/wording.hpp"

namespace weir::agent::answering {
namespace {

/// By the step that last changed it.
using Finals = std::map<size_t, const State*>;

/// Those that got furthest, and the errands.
Finals final_states(const Inquiry& inquiry) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    Finals finals;
    uint16_t furthest = 0;
    for (const auto& [last, state] : inquiry.returns) {
        const Step& source = inquiry.source_of(steps[last]);
        if (!is_decision(source.entry) || inquiry.has_tampered(source)) continue;
        // A replica that refused passes on an earlier stage's state, and has no vote.
        if (is_replica(inquiry.charter, source.entry.leg) && !inquiry.is_ballot(source)) continue;
        finals[&source - steps.data()] = &state->maps;
        if (!source.entry.leg.is_errand) furthest = std::max(furthest, source.entry.leg.stage);
    }
    std::erase_if(finals, [&](const auto& final) {
        const Leg& leg = steps[final.first].entry.leg;
        return !leg.is_errand && leg.stage < furthest;
    });
    return finals;
}

/// A result counts whichever fork it was on, but a state is only what its own fork made it.
void trace_back(Inquiry& inquiry, const Finals& finals) {
    const std::vector<Step>& steps = inquiry.answer.steps;
    std::vector<bool> is_on_the_way(steps.size());
    std::vector<std::string> missed, distrusted;
    for (size_t number = steps.size(); number-- > 0;) {
        const Step& step = steps[number];
        if (!is_on_the_way[number] && !finals.contains(number)) {
            if (step.use == Step::Use::counted) missed.push_back(inquiry.name(step.signer));
            continue;
        }
        for (const size_t parent : step.parents) is_on_the_way[parent] = true;
        if (is_decision(step.entry) && !inquiry.is_ballot(step) && (inquiry.has_tampered(step) || step.is_doubted))
            distrusted.push_back(inquiry.name(step.signer));
    }
    std::ranges::reverse(missed);
    if (!missed.empty()) inquiry.answer.caveats.push_back("the carried state did not pass through " + listed(missed));
    if (!distrusted.empty())
        inquiry.answer.shortfalls.push_back(
            fmt::format("the carried state passed through {}, so it cannot be believed", listed(distrusted)));
}

}  // namespace

bool carries_state(const Charter& charter) {
    return std::ranges::count(charter.maps, MapTerms::Role::carried, &MapTerms::role) != 0;
}

void find_carried(Inquiry& inquiry) {
    Answer& answer = inquiry.answer;
    if (!carries_state(inquiry.charter)) return;
    Finals finals = final_states(inquiry);
    std::vector<const State*> ballots;
    uint16_t stage = 0;
    for (const auto& [number, state] : finals) {
        const Step& source = answer.steps[number];
        if (inquiry.is_ballot(source)) {
            ballots.push_back(state);
            stage = source.entry.leg.stage;
        } else if (source.use != Step::Use::superseded) {
            answer.carried.push_back({inquiry.name(source.signer), *state});
        }
    }
    if (auto agreed = count_votes(inquiry.charter, inquiry.charter.stages[stage], ballots))
        answer.carried.push_back({fmt::format("the vote of stage {}", stage + 1), *std::move(agreed)});
    if (answer.carried.empty())
        return answer.shortfalls.push_back("no carried state that can be believed has come home");
    trace_back(inquiry, finals);
}

}  // namespace weir::agent::answering
