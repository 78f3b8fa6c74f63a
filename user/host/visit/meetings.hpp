// What agents pass to each other, and where those that are at a host together do so.
#pragma once

#include <list>
#include <mutex>

#include "user/agent/state.hpp"
#include "vm/program/hook.hpp"

namespace weir::host::visiting {

/// One map's entries, in a cabinet, a meeting or a message.
struct Parcel {
    std::string place;
    uint32_t key_size = 0;
    uint32_t value_size = 0;
    PacketParts clean_of = 0;  ///< What the host keeps secret from the parcel's owner, so that it cannot be in there.
    agent::MapImage entries;
    WEIR_FIELDS(place, key_size, value_size, clean_of, entries)

    /// Whether it may go into the map that `own` is from. One owner must not learn through another what is secret.
    bool suits(const Parcel& own) const {
        return place == own.place && key_size == own.key_size && value_size == own.value_size &&
               (own.clean_of & ~clean_of) == 0;
    }
};

class MeetingRoom {
public:
    static constexpr size_t max_company = 64;

    struct Card {
        agent::PublicKey owner;
        std::optional<agent::PublicKey> partner;  ///< If it is set, it meets one agent of that owner's and no other.
        std::vector<Parcel> parcels;
    };

    /// An agent meets those whose seats overlap in time with its own, and that have a parcel which suits it.
    class Seat {
    public:
        Seat(MeetingRoom& room, Card card);
        Seat(const Seat&) = delete;
        Seat& operator=(const Seat&) = delete;
        ~Seat();

        void show(std::vector<Parcel> parcels);
        bool has_company() const;
        /// What each last showed, in the order in which they came. This one's own card is among them.
        std::vector<Card> cards() const;
        std::vector<agent::PublicKey> company() const;

    private:
        bool welcomes(const Seat& other) const;

        MeetingRoom& room_;
        std::shared_ptr<Card> own_;
        std::vector<std::shared_ptr<Card>> cards_;
    };

private:
    std::mutex turn_;  ///< Guards the seats and their cards too.
    std::list<Seat*> seats_;
};

}  // namespace weir::host::visiting
