// What goes into an agent's maps and what comes out of them, with the limits, the bill and the secrecy of both. Nothing
// leaves a visit but through here.
#pragma once

#include "user/host/visit.hpp"
#include "user/host/visit/meetings.hpp"
#include "user/host/visit/progress.hpp"
#include "user/host/visit/requests.hpp"

namespace weir::host::visiting {

/// It borrows all that it is given.
class Luggage {
public:
    using Role = agent::MapTerms::Role;

    Luggage(const VisitOrder& order, const Maps& specs, const Policy& granted, const Outline& outline,
            Progress& progress)
        : order_(order),
          charter_(order.bundle.charter.body),
          specs_(specs),
          granted_(granted),
          outline_(outline),
          progress_(progress) {}

    MapSet with_role(Role role) const;
    bool is_withheld(MapIndex map) const;
    /// The streams whose events go home.
    MapSet streams() const;

    /// Fills the maps from the cargo, the state and the cabinets. Says so if a cabinet does not suit its map.
    std::optional<agent::Objection> unpack(const agent::Cargo& cargo, const VisitServices& services);
    /// Gives each copy that a twin keeps the contents of its model.
    void fill_twins();
    /// What it costs to run the departure program and to carry the state on as it is now.
    uint64_t fare() const;
    /// Divides what is left between the stay and leaving.
    void make_budget();
    /// What sifting that map is charged.
    uint64_t price_of_sifting(const Outline::Aide& sifter) const;

    void keep(const Events& events);
    /// Sends what is new in the outboxes, which `maps` has.
    void send_messages(const State& maps, const VisitServices& services, bool is_leaving);
    /// By the inbox that they are for.
    State take_messages(const VisitServices& services) const;

    /// Of the meeting maps, which `maps` has. One that could not be paid for is shown empty.
    std::vector<Parcel> parcels_to_show(const State& maps) const;
    /// The same, but paid for.
    std::vector<Parcel> parcels_to_give();
    void take_in(std::span<const MeetingRoom::Card> cards);

    void leave_behind(MapIndex map);
    /// Takes what it can pay for, with the most needed first.
    void pack(VisitResult& result, const VisitServices& services);

private:
    Parcel parcel_of(MapIndex map, MapImage entries) const;
    uint64_t most_to_leave(MapIndex map) const;
    void keep_event(MapIndex stream, Bytes event);
    bool pay_to_send(uint64_t bytes);
    bool pay_for(MapIndex map);
    void pack_secret_results(const MapSet& maps, agent::Findings& findings);

    const VisitOrder& order_;
    const agent::Charter& charter_;
    const Maps& specs_;
    const Policy& granted_;
    const Outline& outline_;
    Progress& progress_;
    MapSet left_behind_;
};

}  // namespace weir::host::visiting
