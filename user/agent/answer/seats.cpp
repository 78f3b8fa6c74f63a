// Which results count. A seat is a planned visit, which its host, a standby, or on two forks both, may have made.
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/answer/inquiry.hpp"
#include "user/agent/answer/merge.hpp"
#include "user/agent/route.hpp"
#include "user/agent/vote.hpp"
#include "user/agent/wording.hpp"
#include "vm/base/error.hpp"

namespace weir::agent::answering {
namespace {

using Use = Step::Use;

struct Seat {
    std::vector<Step*> steps;
    std::optional<HostIndex> awaited;
};
/// By the leg that the planned host would have.
using Seats = std::map<Leg, Seat>;

Seats find_seats(Inquiry& inquiry) {
    const Charter& charter = inquiry.charter;
    std::vector<Step>& steps = inquiry.answer.steps;
    Seats seats;
    for (size_t stage = 0; stage < charter.stages.size(); ++stage)
        for (const Leg& leg : legs_of_stage(charter, stage)) seats[leg];

    // A standby, and any detour from it, has the seat of the step that handed it the agent.
    std::vector<HostIndex> planned(steps.size());
    const auto seat_for = [&](Leg leg, size_t giver) {
        if (!seats.contains({leg.stage, {leg.path[0]}})) leg.path[0] = planned[giver];
        return leg;
    };
    for (size_t number = 1; number < steps.size(); ++number) {
        Step& step = steps[number];
        const Leg& leg = step.entry.leg;
        if (step.footing == Step::Footing::sound && !leg.is_home()) {
            const Leg seat = seat_for(leg, step.parents[0]);
            planned[number] = seat.path[0];
            seats[seat].steps.push_back(&step);
        } else if (leg.path.size() == 1 && seats.contains(leg) && step.entry.outcome != Outcome::rerouted) {
            seats[leg].steps.push_back(&step);
        }
    }
    for (const auto& [giver, to] : inquiry.pending)
        if (!to.is_home()) seats[seat_for(to, giver)].awaited = to.host();
    return seats;
}

/// The events that a quorum report.
std::map<uint32_t, std::vector<Blob>> common_events(const std::vector<Step*>& replicas, size_t quorum) {
    std::map<uint32_t, std::vector<Blob>> common;
    // An event's first coming is counted apart from its second, and so on.
    std::map<std::tuple<uint32_t, Blob, size_t>, size_t> witnesses;
    for (const Step* replica : replicas) {
        for (const auto& [index, events] : replica->findings->events) {
            std::map<Blob, size_t> comings;
            for (const Blob& event : events)
                if (++witnesses[{index, event, comings[event]++}] == quorum) common[index].push_back(event);
        }
    }
    return common;
}

class Count {
public:
    explicit Count(Inquiry& inquiry) : inquiry_(inquiry), answer_(inquiry.answer), charter_(inquiry.charter) {}

    void run() {
        Seats seats = find_seats(inquiry_);
        for (uint16_t number = 0; number < charter_.stages.size(); ++number) {
            const Stage& stage = charter_.stages[number];
            const bool is_compared = stage.hosts.size() > 1 && is_rendezvous(charter_, {number, {stage.hosts[0]}});
            std::vector<const Seats::value_type*> together;
            for (const Leg& leg : legs_of_stage(charter_, number)) {
                const auto& planned = *seats.find(leg);
                if (stage.kind == Stage::Kind::vote || is_compared)
                    together.push_back(&planned);
                else
                    count_with_detours(seats, leg);
            }
            if (!together.empty()) count_together(number, together, is_compared ? together.size() : stage.quorum());
        }
        for (Step& step : answer_.steps)
            if (step.entry.leg.path.size() > 1 && step.findings && step.use == Use::none &&
                step.entry.outcome == Outcome::visited)
                step.use = Use::left_out;
        if (!unreached_.empty()) answer_.shortfalls.push_back("nothing shows that it reached " + listed(unreached_));
        merge();
    }

private:
    /// A detour is part of the answer only if the visit that counts chose it. Otherwise a host whose own result is left
    /// out could still have others' visits added again.
    void count_with_detours(Seats& seats, const Leg& planned) {
        for (std::set<Leg> left{planned}; !left.empty();) {
            const auto& seat = *seats.try_emplace(left.extract(left.begin()).value()).first;
            const Step* best = count_seat(seat);
            for (const Step* step : seat.second.steps)
                if (best ? step == best : !inquiry_.has_tampered(*step)) add_detours(*step, planned, left);
        }
    }

    /// An orphan's hand-overs have not been checked.
    void add_detours(const Step& step, const Leg& planned, std::set<Leg>& seats) const {
        for (const Handover& handover : step.entry.next) {
            Leg seat = handover.to;
            if (!is_leg(charter_, seat) || seat.stage != planned.stage ||
                seat.path.size() <= step.entry.leg.path.size())
                continue;
            seat.path[0] = planned.path[0];
            seats.insert(std::move(seat));
        }
    }

    /// Why its result cannot be used, or nothing if it can.
    std::optional<std::string> bar_to(const Step& step) const {
        const std::string host = inquiry_.name(step.entry.leg.host());
        if (step.entry.outcome == Outcome::rerouted)
            return fmt::format("{} was passed over by {}", host, inquiry_.name(step.signer));
        if (inquiry_.has_tampered(step)) return host + " tampered, so its result is left out";
        if (step.entry.outcome == Outcome::refused)
            return host + ' ' + (step.shortfall.empty() ? "refused the agent" : step.shortfall);
        if (step.entry.outcome == Outcome::undecided) return host + " says that too few replicas agreed to go on";
        if (step.entry.outcome == Outcome::recalled) return host + " says that it was cancelled or had expired";
        if (step.entry.outcome == Outcome::repeated) return host + " says that it had had the agent already";
        if (step.is_doubted) return host + " gave a result that fails a check, so it is left out";
        if (!step.has_result) return host + " made its visit, but the result has not come home";
        return std::nullopt;
    }

    std::vector<Step*> usable_in(const Seat& seat) const {
        std::vector<Step*> usable;
        for (Step* step : seat.steps) {
            if (!bar_to(*step))
                usable.push_back(step);
            else if (step->has_result && step->entry.outcome == Outcome::visited)
                step->use = Use::left_out;
        }
        return usable;
    }

    /// Nothing, if the agent is not known to have been sent there.
    std::optional<std::string> why_empty(const Seat& seat) const {
        // What a host says of itself comes before what is said of it, and a visit before its repeats.
        const auto weight = [](const Step* step) {
            return is_decision(step->entry) ? 2 : step->entry.outcome != Outcome::rerouted;
        };
        const Step* telling = seat.steps.empty() ? nullptr : std::ranges::max(seat.steps, {}, weight);
        if (seat.awaited && (!telling || weight(telling) == 0))
            return inquiry_.name(seat.awaited) + " has not answered";
        return telling ? bar_to(*telling) : std::nullopt;
    }

    void fall_short(size_t stage, std::string_view why) {
        answer_.shortfalls.push_back(fmt::format("stage {}: {}", stage + 1, why));
    }

    /// Returns the step whose result counts, or null.
    const Step* count_seat(const Seats::value_type& planned) {
        const auto& [leg, seat] = planned;
        ++answer_.visits_planned;
        const std::vector<Step*> usable = usable_in(seat);
        if (usable.empty()) {
            if (const auto why = why_empty(seat))
                fall_short(leg.stage, *why);
            else
                unreached_.push_back(inquiry_.name(leg.host()));
            return nullptr;
        }
        Step* best = std::ranges::max(usable, {}, [&](const Step* step) {
            return std::pair(step->shortfall.empty(), step->entry.leg == planned.first);
        });
        for (Step* step : usable) step->use = step == best ? Use::counted : Use::superseded;
        if (!best->shortfall.empty()) fall_short(leg.stage, inquiry_.name(best->signer) + ' ' + best->shortfall);
        ++answer_.visits_counted;
        if (const auto& findings = best->findings)
            parts_.push_back({findings->results, findings->events, findings->packets});
        return best;
    }

    /// Its results, and the carried state that it passed on. Probes are left out, as they tell of the host.
    State ballot_from(const Step& step) const {
        State ballot = step.findings->results;
        std::erase_if(ballot, [&](const auto& map) { return is_for_assertions(charter_.maps[map.first]); });
        if (step.findings->went) ballot.insert(step.findings->went->maps.begin(), step.findings->went->maps.end());
        return ballot;
    }

    /// Replicas need a quorum, and the two hosts of a rendezvous must both agree.
    void count_together(uint16_t number, const std::vector<const Seats::value_type*>& seats, size_t needed) {
        ++answer_.visits_planned;
        std::vector<Step*> voters;
        std::vector<std::string> reasons, names;
        for (const auto* planned : seats) {
            names.push_back(inquiry_.name(planned->first.host()));
            const std::vector<Step*> usable = usable_in(planned->second);
            for (Step* step : usable) {
                if (step->shortfall.empty()) {
                    voters.push_back(step);
                } else {
                    step->use = Use::left_out;
                    reasons.push_back(inquiry_.name(step->signer) + ' ' + step->shortfall);
                }
            }
            if (const auto why = usable.empty() ? why_empty(planned->second) : std::nullopt) reasons.push_back(*why);
        }
        if (voters.empty() && reasons.empty())
            return void(unreached_.insert(unreached_.end(), names.begin(), names.end()));
        if (voters.size() >= needed && (!answer_.is_opened || poll(number, voters)))
            return void(++answer_.visits_counted);

        for (Step* voter : voters) voter->use = Use::left_out;
        fall_short(number, fmt::format("{} of {} must agree, and {}", needed, listed(names),
                                       voters.size() < needed ? fmt::format("{} gave a whole result", voters.size())
                                                              : "they do not; --by-host shows what each says"));
        for (const std::string& reason : reasons) fall_short(number, reason);
        if (voters.size() < needed) return;
        for (const Step* voter : voters)
            inquiry_.remark(voter->signer, Standing::disputed,
                            fmt::format("is in a dispute: {} gave results that differ", listed(names)));
    }

    bool poll(uint16_t number, const std::vector<Step*>& voters) {
        const Stage& stage = charter_.stages[number];
        std::vector<State> ballots;
        std::vector<const State*> cast;
        for (const Step* voter : voters) ballots.push_back(ballot_from(*voter));
        for (const State& ballot : ballots) cast.push_back(&ballot);
        auto agreed = count_votes(charter_, stage, cast);
        if (!agreed) return false;

        std::vector<Step*> agreeing;
        std::vector<std::string> names;
        for (size_t i = 0; i < voters.size(); ++i) {
            if (!agree(charter_, stage, ballots[i], *agreed)) continue;
            agreeing.push_back(voters[i]);
            names.push_back(inquiry_.name(voters[i]->signer));
        }
        for (size_t i = 0; i < voters.size(); ++i) {
            voters[i]->use = std::ranges::count(agreeing, voters[i]) != 0 ? Use::agreed : Use::dissented;
            if (voters[i]->use == Use::dissented)
                name_dissenter(*voters[i], maps_that_differ(stage, ballots[i], *agreed), agreeing, listed(names));
            else if (agreeing.size() > 1)
                inquiry_.remark(voters[i]->signer, Standing::corroborated,
                                fmt::format("is one of {}, which agree at stage {}", listed(names), number + 1));
        }
        std::vector<uint64_t> packets;
        for (const Step* voter : voters) packets.push_back(voter->findings->packets);
        std::ranges::sort(packets);
        std::erase_if(*agreed,
                      [&](const auto& map) { return charter_.maps[map.first].role != MapTerms::Role::result; });
        parts_.push_back(
            {*std::move(agreed), common_events(voters, stage.quorum()), packets[(packets.size() - 1) / 2]});
        return true;
    }

    std::string maps_that_differ(const Stage& stage, const State& ballot, const State& agreed) const {
        const auto only = [](const State& state, uint32_t map) {
            return state.contains(map) ? State{{map, state.at(map)}} : State{};
        };
        std::vector<std::string> maps;
        for (uint32_t map = 0; map < charter_.maps.size(); ++map)
            if (!agree(charter_, stage, only(ballot, map), only(agreed, map)))
                maps.push_back(printable(charter_.maps[map].name));
        return listed(maps);
    }

    /// Honest replicas can differ if one was down for a while, or if forks brought them different carried states.
    void name_dissenter(const Step& voter, const std::string& maps, const std::vector<Step*>& agreeing,
                        const std::string& names) {
        const std::string text =
            fmt::format("differs from {} on {} at stage {}", names, maps, voter.entry.leg.stage + 1);
        const auto began_alike = [&](const Step* other) {
            const auto &came = voter.findings->came, &also = other->findings->came;
            return other->entry.state_in == voter.entry.state_in || (came && also && came->maps == also->maps);
        };
        if (!voter.entry.gaps.empty())
            inquiry_.remark(voter.signer, Standing::short_of_resources, text);
        else if (carries_state(charter_) && std::ranges::none_of(agreeing, began_alike))
            inquiry_.remark(voter.signer, Standing::disputed, text + ", but began from another carried state");
        else
            inquiry_.remark(voter.signer, Standing::outvoted, text);
    }

    void merge() {
        Answer::Results& merged = answer_.merged;
        std::map<uint32_t, std::vector<const MapImage*>> images;
        for (Answer::Results& part : parts_) {
            merged.packets = saturated_sum(merged.packets, part.packets);
            for (const auto& [index, image] : part.maps) images[index].push_back(&image);
            for (auto& [index, events] : part.events)
                std::ranges::move(events, std::back_inserter(merged.events[index]));
        }
        for (const auto& [index, all] : images)
            if (!is_for_assertions(charter_.maps[index])) merged.maps[index] = merge_images(charter_.maps[index], all);
    }

    Inquiry& inquiry_;
    Answer& answer_;
    const Charter& charter_;
    std::vector<Answer::Results> parts_;  ///< In the itinerary's order.
    std::vector<std::string> unreached_;
};

}  // namespace

void count_results(Inquiry& inquiry) { Count(inquiry).run(); }

}  // namespace weir::agent::answering
