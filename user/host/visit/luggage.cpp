// The bill is public: later hosts see it, and it decides how far the agent gets. So whatever a secret can have shaped
// is charged at its largest, and is fitted in only after all that is public.

#include "user/host/visit/luggage.hpp"

#include <fmt/core.h>

#include "user/agent/images.hpp"
#include "vm/base/error.hpp"

namespace weir::host::visiting {
namespace {

/// A perf event array has no size of its own to go by.
constexpr uint64_t least_for_a_secret_stream = 64 << 10;

}  // namespace

MapSet Luggage::with_role(Role role) const {
    MapSet maps;
    for (MapIndex map = 0; map < specs_.size(); ++map)
        if (charter_.maps[map].role == role && agent::holds_entries(specs_[map])) maps.insert(map);
    return maps;
}

bool Luggage::is_withheld(MapIndex map) const {
    return outline_.secret.contains(map) &&
           (charter_.maps[map].role != Role::result || !granted_.released.contains(specs_[map].name));
}

MapSet Luggage::streams() const {
    MapSet maps;
    for (MapIndex map = 0; map < specs_.size(); ++map)
        if (charter_.maps[map].role == Role::result && carries_events(specs_[map]) && !is_withheld(map))
            maps.insert(map);
    return maps;
}

Parcel Luggage::parcel_of(MapIndex map, MapImage entries) const {
    return {charter_.maps[map].place, specs_[map].key_size, specs_[map].value_size, order_.welcome.policy.secret.parts,
            std::move(entries)};
}

std::optional<agent::Objection> Luggage::unpack(const agent::Cargo& cargo, const VisitServices& services) {
    progress_.maps = agent::initial_state(cargo);
    for (const MapIndex map : with_role(Role::carried))
        if (const auto came = order_.bundle.state.maps.find(map); came != order_.bundle.state.maps.end())
            progress_.maps[map] = came->second;
    for (const MapIndex map : with_role(Role::cabinet)) {
        const std::string& cabinet = charter_.maps[map].place;
        const Blob stored = order_.welcome.reads_cabinets.contains(cabinet) ? services.read_cabinet(cabinet) : Blob();
        if (stored.empty()) continue;
        const auto parcel = agent::decode<Parcel>(stored, "the cabinet " + cabinet);
        if (!parcel.suits(parcel_of(map, {})) || parcel.entries.size() > agent::largest_image(specs_[map]))
            return agent::Objection{
                fmt::format("what is in the cabinet {} does not suit the map {}", cabinet, specs_[map].name),
                "declare the map as the agent that filled it did, whose owner may see no more than you"};
        agent::entries_for(specs_[map], progress_.maps[map] = parcel.entries);
    }
    return std::nullopt;
}

void Luggage::fill_twins() {
    const State before = progress_.maps;
    for (auto& [map, image] : progress_.maps)
        if (const auto model = charter_.maps[map].twin_of; model && before.contains(*model)) image = before.at(*model);
}

uint64_t Luggage::fare() const {
    uint64_t fare = 0;
    for (const Outline::Aide& aide : outline_.aides)
        if (aide.phase == agent::Phase::departure) fare += aide.price;
    for (const MapIndex map : with_role(Role::carried)) fare += progress_.maps.at(map).size();
    return fare;
}

uint64_t Luggage::most_to_leave(MapIndex map) const {
    const Role role = charter_.maps[map].role;
    if (role == Role::local || role == Role::inbox || is_withheld(map)) return 0;
    if (role == Role::outbox || carries_events(specs_[map])) return progress_.purse.max_bytes;
    return agent::holds_entries(specs_[map]) ? agent::largest_image(specs_[map]) : 0;
}

void Luggage::make_budget() {
    Purse& purse = progress_.purse;
    uint64_t most_bytes = 0, most_runs = 0;
    for (MapIndex map = 0; map < specs_.size(); ++map)
        most_bytes += std::min(most_to_leave(map), purse.max_bytes - most_bytes);
    for (const Outline::Aide& aide : outline_.aides)
        most_runs += aide.price * (aide.sifts ? specs_[*aide.sifts].max_entries : 1);

    const uint64_t needed = std::min(fare(), purse.left());
    const uint64_t kept_back = std::max(needed, std::min(most_bytes + most_runs, purse.left() / 2));
    progress_.for_packets = purse.left() - kept_back;
    progress_.for_sending = std::min(purse.room(), kept_back - needed) / 2;
    const uint64_t share = progress_.for_sending / (streams().size() + 1);
    for (const MapIndex map : streams()) {
        const uint64_t room = std::min(share, std::max(specs_[map].memory_bytes(), least_for_a_secret_stream));
        if (outline_.secret.contains(map) && pay_to_send(room)) progress_.for_secret_events[map] = room;
    }
}

uint64_t Luggage::price_of_sifting(const Outline::Aide& sifter) const {
    const MapIndex map = *sifter.sifts;
    const uint64_t entries = progress_.maps.at(map).size() / charter_.maps[map].entry_size();
    return sifter.price * (outline_.secret.contains(map) ? specs_[map].max_entries : entries);
}

bool Luggage::pay_to_send(uint64_t bytes) {
    if (bytes > progress_.for_sending || !progress_.purse.pay_for_bytes(bytes)) return false;
    progress_.for_sending -= bytes;
    return true;
}

void Luggage::keep_event(MapIndex stream, Bytes event) {
    const uint64_t size = Events::size_of(event);
    const bool is_secret = outline_.secret.contains(stream);
    if (is_secret ? size > progress_.for_secret_events[stream] : !pay_to_send(size)) {
        ++progress_.findings.lost_events;
        return;
    }
    if (is_secret) progress_.for_secret_events[stream] -= size;
    progress_.findings.events[stream].emplace_back(event.begin(), event.end());
}

void Luggage::keep(const Events& events) {
    if (events.streams.empty()) return;
    const MapSet wanted = streams();
    for (const auto& [map, stream] : events.streams) {
        if (!wanted.contains(map)) continue;
        progress_.findings.lost_events += stream.lost;
        for (const Bytes event : stream.each())
            if (progress_.findings.events[map].size() < Events::max_count / wanted.size())
                keep_event(map, event);
            else
                ++progress_.findings.lost_events;
    }
}

void Luggage::send_messages(const State& maps, const VisitServices& services, bool is_leaving) {
    for (const MapIndex map : with_role(Role::outbox)) {
        const MapImage news = agent::changes_in(specs_[map], maps.at(map), progress_.sent[map]);
        if (news.empty() || left_behind_.contains(map)) continue;
        const Blob message = agent::encode(parcel_of(map, news));
        const uint64_t bytes = message.size() * (charter_.hosts.size() - 1);
        if (is_leaving ? progress_.purse.pay_for_bytes(bytes) : pay_to_send(bytes)) {
            services.send_message(message);
            progress_.sent[map] = maps.at(map);
        } else if (is_leaving) {
            leave_behind(map);
        }
    }
}

State Luggage::take_messages(const VisitServices& services) const {
    State news;
    const MapSet inboxes = with_role(Role::inbox);
    if (inboxes.empty()) return news;
    for (const Blob& message : services.take_messages()) try {
            auto parcel = agent::decode<Parcel>(message, "a message");
            parcel.clean_of = all_parts;  // It is from the same owner, and holds nothing of this host's.
            for (const MapIndex map : inboxes)
                if (parcel.suits(parcel_of(map, {}))) news[map] = agent::joined(specs_[map], news[map], parcel.entries);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): another host's nonsense must not end this visit.
        }
    return news;
}

std::vector<Parcel> Luggage::parcels_to_show(const State& maps) const {
    std::vector<Parcel> parcels;
    Purse purse = progress_.purse;
    for (const MapIndex map : with_role(Role::meeting))
        parcels.push_back(parcel_of(map, purse.pay_for_bytes(maps.at(map).size()) ? maps.at(map) : MapImage()));
    return parcels;
}

std::vector<Parcel> Luggage::parcels_to_give() {
    std::vector<Parcel> parcels;
    for (const MapIndex map : with_role(Role::meeting))
        parcels.push_back(parcel_of(map, pay_for(map) ? progress_.maps.at(map) : MapImage()));
    return parcels;
}

void Luggage::take_in(std::span<const MeetingRoom::Card> cards) {
    for (const MapIndex map : with_role(Role::meeting)) {
        MapImage all;
        for (const MeetingRoom::Card& card : cards)
            for (const Parcel& parcel : card.parcels)
                if (parcel.suits(parcel_of(map, {})))
                    all = agent::joined(specs_[map], all, parcel.entries, &charter_.maps[map].numbers);
        progress_.maps[map] = std::move(all);
    }
}

void Luggage::leave_behind(MapIndex map) { left_behind_.insert(map); }

bool Luggage::pay_for(MapIndex map) {
    if (!left_behind_.contains(map) && progress_.purse.pay_for_bytes(progress_.maps.at(map).size())) return true;
    leave_behind(map);
    return false;
}

void Luggage::pack_secret_results(const MapSet& maps, agent::Findings& findings) {
    uint64_t room = 0;
    for (const MapIndex map : maps) room += std::min(agent::largest_image(specs_[map]), progress_.purse.room() - room);
    progress_.purse.pay_for_bytes(room);
    for (const MapIndex map : maps) {
        MapImage& image = progress_.maps.at(map);
        if (image.size() > room) leave_behind(map);
        if (left_behind_.contains(map)) continue;
        room -= image.size();
        findings.results[map] = std::move(image);
    }
}

void Luggage::pack(VisitResult& result, const VisitServices& services) {
    agent::Findings& findings = result.findings = std::move(progress_.findings);
    result.carried = order_.bundle.state.maps;
    for (const MapIndex map : with_role(Role::carried))
        if (pay_for(map)) result.carried[map] = progress_.maps.at(map);

    MapSet secret_results;
    for (const MapIndex map : with_role(Role::result))
        if (outline_.secret.contains(map) && !is_withheld(map))
            secret_results.insert(map);
        else if (!outline_.secret.contains(map) && pay_for(map))
            findings.results[map] = std::move(progress_.maps.at(map));
    for (const MapIndex map : with_role(Role::cabinet))
        if (const std::string& cabinet = charter_.maps[map].place;
            order_.welcome.writes_cabinets.contains(cabinet) && pay_for(map))
            result.cabinets[cabinet] = agent::encode(parcel_of(map, progress_.maps.at(map)));
    send_messages(progress_.maps, services, true);
    pack_secret_results(secret_results, findings);

    for (MapIndex map = 0; map < specs_.size(); ++map)
        if (is_withheld(map) && charter_.maps[map].role == Role::result)
            findings.withheld.push_back(specs_[map].name);
        else if (left_behind_.contains(map) && charter_.maps[map].role != Role::local)
            findings.left_behind.push_back(specs_[map].name);
    result.spent = progress_.purse.spent;
}

}  // namespace weir::host::visiting
