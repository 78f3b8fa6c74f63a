// The packets that may belong to an incident: those that pass every trait that has been accepted so far.
#pragma once

#include <algorithm>

#include "user/learn/rules.hpp"

namespace weir::learn {

class Suspects {
public:
    static constexpr size_t max_traits = 32;

    /// It borrows the packets.
    explicit Suspects(const Packets& packets) : packets_(&packets), failures_(packets.size()) {}

    /// Each that was ever added, in that order.
    const Rule& traits() const { return traits_; }
    bool is_in_force(size_t trait) const { return in_force_ >> trait & 1; }

    /// Requires there to be fewer than `max_traits`.
    void add(const Test& test) {
        const uint32_t bit = 1U << traits_.size();
        for (uint32_t i = 0; i < failures_.size(); ++i) failures_[i] |= test.holds_for((*packets_)[i]) ? 0 : bit;
        traits_.push_back(test);
        in_force_ |= bit;
        if (test.field->form == Field::Form::address) addresses_ |= bit;
    }
    void withdraw(size_t trait) { in_force_ &= ~(1U << trait); }
    void restore(size_t trait) { in_force_ |= 1U << trait; }

    bool has(uint32_t packet) const { return (failures_[packet] & in_force_) == 0; }
    Indices members() const {
        return indices_where(failures_.size(), [&](uint32_t i) { return has(i); });
    }
    /// Those that fail only by their addresses: the same kind of traffic, between other hosts.
    Indices peers() const {
        return indices_where(failures_.size(),
                             [&](uint32_t i) { return !has(i) && (failures_[i] & in_force_ & ~addresses_) == 0; });
    }

private:
    const Packets* packets_;
    Rule traits_;
    std::vector<uint32_t> failures_;  ///< For each packet, a bit for each trait.
    uint32_t in_force_ = 0;
    uint32_t addresses_ = 0;
};

}  // namespace weir::learn
