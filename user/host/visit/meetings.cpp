#include "user/host/visit/meetings.hpp"

#include <algorithm>

namespace weir::host::visiting {

bool MeetingRoom::Seat::welcomes(const Seat& other) const {
    const auto company = std::ranges::count_if(cards_, [&](const auto& card) { return card != own_; });
    if (own_->partner ? own_->partner != other.own_->owner || company != 0 : company == max_company) return false;
    return std::ranges::any_of(other.own_->parcels, [&](const Parcel& offered) {
        return std::ranges::any_of(own_->parcels, [&](const Parcel& own) { return offered.suits(own); });
    });
}

MeetingRoom::Seat::Seat(MeetingRoom& room, Card card) : room_(room), own_(std::make_shared<Card>(std::move(card))) {
    const std::scoped_lock lock(room.turn_);
    for (Seat* other : room.seats_) {
        // One that came for a rendezvous is not to be taken up, or seen, by an agent that is only passing.
        const bool are_alike = own_->partner.has_value() == other->own_->partner.has_value();
        if (!are_alike || !welcomes(*other) || !other->welcomes(*this)) continue;
        cards_.push_back(other->own_);
        other->cards_.push_back(own_);
    }
    cards_.push_back(own_);
    room.seats_.push_back(this);
}

MeetingRoom::Seat::~Seat() {
    const std::scoped_lock lock(room_.turn_);
    room_.seats_.remove(this);
}

void MeetingRoom::Seat::show(std::vector<Parcel> parcels) {
    const std::scoped_lock lock(room_.turn_);
    own_->parcels = std::move(parcels);
}

bool MeetingRoom::Seat::has_company() const { return !company().empty(); }

std::vector<MeetingRoom::Card> MeetingRoom::Seat::cards() const {
    const std::scoped_lock lock(room_.turn_);
    std::vector<Card> cards;
    for (const auto& card : cards_) cards.push_back(*card);
    return cards;
}

std::vector<agent::PublicKey> MeetingRoom::Seat::company() const {
    const std::scoped_lock lock(room_.turn_);
    std::vector<agent::PublicKey> owners;
    for (const auto& card : cards_)
        if (card != own_) owners.push_back(card->owner);
    return owners;
}

}  // namespace weir::host::visiting
