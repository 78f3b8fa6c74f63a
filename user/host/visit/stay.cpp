// The part of a visit in which packets run.

#include "user/agent/images.hpp"
#include "user/host/visit/visitor.hpp"

namespace weir::host::visiting {
namespace {

/// The longest that a recall goes unheard.
constexpr std::chrono::milliseconds longest_watch{20};
constexpr std::chrono::milliseconds exchange_interval{200};
/// A worker can claim any number of them.
constexpr size_t max_stops = 1000;

Clock::duration time_to_watch(Clock::time_point until) {
    return std::clamp<Clock::duration>(until - Clock::now(), {}, longest_watch);
}

/// Adds the stops of this part of the stay to those from before its checkpoint.
std::vector<agent::Findings::Stops> all_stops(std::vector<agent::Findings::Stops> all, const Sighting& sighting) {
    for (const agent::Findings::Stops& more : sighting.stops) {
        const auto known = std::ranges::find_if(all, [&](const agent::Findings::Stops& one) {
            return one.program == more.program && one.instruction == more.instruction;
        });
        if (known != all.end())
            known->packets += more.packets;
        else if (all.size() < max_stops)
            all.push_back({tamed(more.program), more.instruction, more.packets});
    }
    return all;
}

}  // namespace

void Visitor::stay() {
    agent::Findings& findings = progress_.findings;
    if (is_recalled()) return is_suspended_ ? save() : void();
    luggage_.send_messages(progress_.maps, services_, false);
    if (!luggage_.with_role(Luggage::Role::meeting).empty() && can_meet(charter_, order_.bundle.to))
        seat_.emplace(facilities_.meeting_room,
                      MeetingRoom::Card{order_.bundle.owner(), {}, luggage_.parcels_to_show(progress_.maps)});

    const uint64_t max_packets = charter_.stay.packets ? left_of(*charter_.stay.packets, findings.packets) : UINT64_MAX;
    const std::unique_ptr<Post> post = reception_.take_post(
        {progress_.maps, luggage_.streams(), progress_.for_packets, findings.packets, max_packets}, recall_);
    const Clock::time_point start = Clock::now() - progress_.stayed, end = start + longest_stay();
    Clock::time_point next_checkpoint = Clock::now() + order_.checkpoint_interval;
    Clock::time_point next_exchange = Clock::now() + exchange_interval;
    const std::vector<agent::Findings::Stops> earlier_stops = findings.stops;
    Sighting seen;
    const auto take_in = [&](const Sighting& sighting) {
        progress_.stayed = std::chrono::floor<agent::Duration>(Clock::now() - start);
        findings.stops = all_stops(earlier_stops, sighting);
        return record(sighting, seen);
    };

    while (take_in(post->watch(time_to_watch(std::min(end, next_checkpoint)))) && Clock::now() < end &&
           !is_recalled()) {
        if (Clock::now() >= next_exchange) {
            exchange(*post);
            next_exchange = Clock::now() + exchange_interval;
        }
        if (Clock::now() >= next_checkpoint) {
            read_back(*post);
            // The kernel has gone on meanwhile, and whatever the maps have counted must be in the bill.
            if (reception_.is_live()) take_in(post->watch({}));
            progress_.watch.checkpoint(charter_, what_the_owner_may_see(), circumstances());
            save();
            next_checkpoint = Clock::now() + order_.checkpoint_interval;
        }
    }
    if (const std::optional<Sighting> last = post->leave()) take_in(*last);
    read_back(*post);
    if (is_suspended_) save();
}

bool Visitor::record(const Sighting& now, Sighting& before) {
    agent::Findings& findings = progress_.findings;
    // The packet that uses up the allowance still runs to its end, at the host's expense.
    const uint64_t price = std::min({left_of(now.spent, before.spent), progress_.for_packets, progress_.purse.left()});
    progress_.purse.pay(price);
    progress_.for_packets -= price;
    findings.packets += left_of(now.packets, before.packets);
    findings.skipped += left_of(now.skipped, before.skipped);
    progress_.wire_bytes += left_of(now.bytes, before.bytes);
    progress_.runts += left_of(now.runts, before.runts);
    luggage_.keep(now.events);
    before = {
        .packets = now.packets, .bytes = now.bytes, .spent = now.spent, .skipped = now.skipped, .runts = now.runts};

    const bool is_spent = findings.skipped != 0 || (progress_.for_packets == 0 && !now.is_over);
    if (is_spent && findings.ending == Ending::stayed) findings.ending = Ending::spent;
    if (now.fault) fail({tamed(*now.fault)});
    return !now.is_over && !is_spent;
}

void Visitor::exchange(Post& post) {
    luggage_.send_messages(post.read(luggage_.with_role(Luggage::Role::outbox)), services_, false);
    for (const auto& [inbox, entries] : luggage_.take_messages(services_)) post.add(inbox, entries);
    if (seat_) seat_->show(luggage_.parcels_to_show(post.read(luggage_.with_role(Luggage::Role::meeting))));
}

void Visitor::take_messages() {
    for (const auto& [inbox, entries] : luggage_.take_messages(services_))
        progress_.maps[inbox] = agent::joined(reception_.maps()[inbox], progress_.maps[inbox], entries);
}

void Visitor::read_back(Post& post) {
    MapSet all;
    for (const auto& [map, image] : progress_.maps) all.insert(map);
    for (auto& [map, image] : post.read(all)) progress_.maps[map] = std::move(image);
}

}  // namespace weir::host::visiting
