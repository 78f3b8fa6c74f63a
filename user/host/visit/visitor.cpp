#include "user/host/visit/visitor.hpp"

#include <fmt/core.h>

#include "user/agent/quantities.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

using agent::Phase;

constexpr agent::Format checkpoint_format{"WEIRSTAY", "a checkpoint"};

/// Snapshots are not billed, since a secret can decide their size. So they must be no way round the limit on bytes.
constexpr size_t max_culprit_size = 256;

}  // namespace

Visitor::Visitor(Facilities& facilities, const VisitOrder& order, const VisitServices& services, const Recall& recall)
    : facilities_(facilities),
      order_(order),
      services_(services),
      recall_(recall),
      charter_(order.bundle.charter.body),
      reception_(facilities, order),
      progress_{.terms = reception_.terms(),
                .purse = {std::min(order.allowance, reception_.granted().allowance),
                          std::min<uint64_t>(order.welcome.max_bytes, agent::max_bundle_size / 2)}},
      luggage_(order, reception_.maps(), reception_.granted(), reception_.outline(), progress_) {
    progress_.findings.allowance = progress_.purse.allowance;
}

VisitResult Visitor::run() try {
    const bool is_resumed = resume();
    std::optional<agent::Objection> objection = reception_.find_objection();
    if (!objection && !is_resumed) objection = luggage_.unpack(reception_.cargo(), services_);
    // What it has spent must go on the record, and a refusal has no bill.
    if (objection && progress_.purse.spent != 0) return empty_handed(Ending::failed, std::move(objection));
    if (objection) return {.is_refused = true, .findings = {.objection = std::move(objection)}};

    if (!is_resumed && luggage_.fare() >= progress_.purse.left()) return empty_handed(Ending::spent, std::nullopt);
    return is_resumed || arrive() ? run_admitted() : leave();
} catch (const std::exception& error) {
    return empty_handed(Ending::failed, agent::Objection{tamed(error.what())});
}

bool Visitor::resume() {
    if (order_.checkpoint.empty()) return false;
    auto saved = checkpoint_format.read<Progress>(order_.checkpoint, "the checkpoint");
    const uint64_t allowance = std::max(progress_.purse.allowance, saved.purse.spent);
    const bool is_usable = saved.terms == progress_.terms;
    progress_.purse.spent = saved.purse.spent;
    if (is_usable) {
        progress_ = std::move(saved);
        // Others may have spent from its domain meanwhile.
        progress_.for_packets = left_of(progress_.for_packets, left_of(progress_.purse.allowance, allowance));
    }
    progress_.findings.allowance = progress_.purse.allowance = allowance;
    return is_usable;
}

void Visitor::save() const { services_.save(checkpoint_format.write(progress_), progress_.purse.spent); }

bool Visitor::arrive() {
    luggage_.make_budget();
    take_messages();
    const bool fits_profile =
        progress_.watch.arrive(charter_, order_.bundle.cargo, what_the_owner_may_see(), circumstances());
    const bool stays = fits_profile && let_choose(Phase::arrival) == Arguments::stay;
    if (!stays && progress_.findings.ending == Ending::stayed) progress_.findings.ending = Ending::moved_on;
    luggage_.fill_twins();
    return stays;
}

VisitResult Visitor::run_admitted() {
    // Nothing after the stay can be resumed halfway, so a rendezvous starts again from here.
    const bool has_stay = !is_rendezvous(charter_, order_.bundle.to);
    has_stay ? stay() : save();
    if (!is_suspended_) depart();
    return is_suspended_ ? VisitResult{.is_suspended = true} : leave();
}

void Visitor::depart() {
    take_messages();
    progress_.watch.depart(charter_, what_the_owner_may_see(), circumstances());
    sift(Phase::after_stay);
    if (!meet()) return;
    sift(Phase::after_meeting);
    let_choose(Phase::departure);
    const Ending ending = progress_.findings.ending;
    if (ending == Ending::evicted || ending == Ending::cancelled) choice_ = {};
}

void Visitor::sift(Phase phase) {
    const std::vector<Outline::Aide>& aides = reception_.outline().aides;
    for (uint32_t index = 0; index < aides.size(); ++index) {
        if (aides[index].phase != phase) continue;
        const MapIndex map = *aides[index].sifts;
        const uint64_t price = luggage_.price_of_sifting(aides[index]);
        if (price + luggage_.fare() > progress_.purse.left() && price != 0) {
            luggage_.leave_behind(map);
            if (progress_.findings.ending == Ending::stayed) progress_.findings.ending = Ending::spent;
        } else if (progress_.purse.pay(price) && !progress_.maps.at(map).empty()) {
            luggage_.keep(reception_.run_aide(index, {}, progress_.maps).events);
        }
    }
}

bool Visitor::meet() {
    using namespace std::chrono_literals;
    if (seat_) seat_->show(luggage_.parcels_to_give());
    if (is_rendezvous(charter_, order_.bundle.to)) {
        const auto& [partner, wait] = *charter_.rendezvous;
        seat_.emplace(facilities_.meeting_room,
                      MeetingRoom::Card{order_.bundle.owner(), partner, luggage_.parcels_to_give()});
        const Clock::time_point end = Clock::now() + longest_stay();
        while (!seat_->has_company() && !is_recalled() && Clock::now() < end)
            is_ready_by({{recall_.descriptor(), POLLIN}}, Clock::now() + 5ms);
        if (!seat_->has_company() && progress_.findings.ending == Ending::stayed)
            fail({fmt::format("no agent of {} with a meeting map like its own came within {}", partner.text(),
                              agent::duration_text(longest_stay()))});
    }
    if (!seat_ || is_suspended_) return !is_suspended_;
    luggage_.take_in(seat_->cards());
    progress_.findings.met = seat_->company();
    seat_.reset();
    return true;
}

uint32_t Visitor::let_choose(Phase phase) {
    const std::vector<Outline::Aide>& aides = reception_.outline().aides;
    const auto aide = std::ranges::find(aides, phase, &Outline::Aide::phase);
    if (aide == aides.end()) return Arguments::stay;
    if (!progress_.purse.pay(aide->price)) {
        progress_.findings.ending = Ending::spent;
        return Arguments::go_on;
    }
    progress_.for_packets = left_of(progress_.for_packets, aide->price);

    Blob arguments(sizeof(Arguments));
    store(arguments.data(), arguments_for(phase));
    RunAide::Answer answer = reception_.run_aide(aide - aides.begin(), std::move(arguments), progress_.maps);
    luggage_.keep(answer.events);
    answer.arguments.resize(sizeof(Arguments));
    auto choice = choice_in(answer.verdict, load<Arguments>(answer.arguments.data()), charter_, order_.bundle.to);
    if (const auto* cause = std::get_if<std::string>(&choice))
        fail({fmt::format("its {} program was not followed: {}", phase == Phase::arrival ? "arrival" : "departure",
                          *cause)});
    else
        choice_ = std::get<agent::Choice>(std::move(choice));
    return answer.verdict;
}

Arguments Visitor::arguments_for(Phase phase) const {
    const agent::Leg& leg = order_.bundle.to;
    const std::string& name = charter_.hosts[leg.host()].name;
    const auto previous =
        std::ranges::find(charter_.hosts, order_.bundle.last_entry().signer, &agent::Destination::key);
    Arguments arguments{
        .host = number_of_host(name),
        .previous_host = previous == charter_.hosts.end() ? 0 : number_of_host(previous->name),
        .currency = left_of(order_.currency, progress_.purse.spent),
        .allowance = progress_.purse.left(),
        .time_ms = agent::milliseconds_of(agent::now()),
        .expires_ms = agent::milliseconds_of(charter_.expires),
        .stay_ms = static_cast<uint64_t>((phase == Phase::arrival ? longest_stay() : progress_.stayed).count()),
        .packets = progress_.findings.packets,
        .max_bytes = progress_.purse.room(),
        .stage = leg.stage,
        .stages = static_cast<uint32_t>(charter_.stages.size()),
        .detours = static_cast<uint32_t>(leg.path.size() - 1),
        .met = static_cast<uint32_t>(progress_.findings.met.size()),
        .actions = reception_.granted().actions,
        .secret = reception_.granted().secret.parts,
        .is_live = reception_.is_live(),
        .is_errand = leg.is_errand};
    name.copy(arguments.host_name.data(), arguments.host_name.size());
    return arguments;
}

VisitResult Visitor::leave() {
    VisitResult result{.choice = choice_};
    progress_.findings.testimony = progress_.watch.testimony;
    for (agent::Snapshot& snapshot : progress_.findings.testimony.snapshots)
        if (snapshot.culprit.size() > max_culprit_size) snapshot.culprit.clear();
    progress_.findings.is_live = reception_.is_live();
    luggage_.pack(result, services_);
    return result;
}

VisitResult Visitor::empty_handed(Ending ending, std::optional<agent::Objection> objection) const {
    return {.findings = {.ending = ending, .objection = std::move(objection), .allowance = progress_.purse.allowance},
            .carried = order_.bundle.state.maps,
            .spent = progress_.purse.spent};
}

void Visitor::fail(agent::Objection objection) {
    progress_.findings.ending = Ending::failed;
    progress_.findings.objection = std::move(objection);
}

bool Visitor::is_recalled() {
    const Recall::Reason reason = recall_.reason();
    if (reason == Recall::Reason::evicted) progress_.findings.ending = Ending::evicted;
    if (reason == Recall::Reason::cancelled) progress_.findings.ending = Ending::cancelled;
    is_suspended_ = reason == Recall::Reason::suspended;
    return reason != Recall::Reason::none;
}

agent::Duration Visitor::longest_stay() const {
    const agent::Duration asked =
        is_rendezvous(charter_, order_.bundle.to) ? charter_.rendezvous->wait : charter_.stay.time;
    return std::max(std::min({asked, order_.welcome.max_stay, charter_.expires - arrived_}), agent::Duration::zero());
}

agent::Circumstances Visitor::circumstances() const {
    const agent::Findings& findings = progress_.findings;
    return {.packets = findings.packets,
            .skipped = findings.skipped,
            .allowance = findings.allowance,
            .bytes = progress_.wire_bytes,
            .milliseconds = static_cast<uint64_t>(progress_.stayed.count()),
            .spent = progress_.purse.spent,
            .currency = order_.currency,
            .stay = static_cast<uint64_t>(longest_stay().count()),
            .luggage = progress_.purse.max_bytes,
            .live = reception_.is_live(),
            .interrupted = !findings.stops.empty() || !order_.checkpoint.empty(),
            .runts = progress_.runts};
}

agent::Watch::ReadMap Visitor::what_the_owner_may_see() const {
    return [this](MapIndex map) -> std::optional<MapImage> {
        const auto found = progress_.maps.find(map);
        if (found == progress_.maps.end() || luggage_.is_withheld(map)) return std::nullopt;
        return found->second;
    };
}

}  // namespace weir::host::visiting
