// From rules that fit a sample to rules that read well, and that fit packets which it did not hold.
#pragma once

#include "user/learn/lesson.hpp"

namespace weir::learn {

template <class Item>
std::vector<Item> without(std::vector<Item> items, size_t index) {
    items.erase(items.begin() + static_cast<ptrdiff_t>(index));
    return items;
}

/// Drops and loosens tests and rules for as long as that lessens the loss.
Rules simplified(Lesson& lesson, Rules rules);

/// Moves bounds to round numbers well clear of both kinds of packet, and names the protocol, the port and the host
/// that all the wanted ones share.
Rules finished(Lesson& lesson, const Fields& fields, Rules rules);

}  // namespace weir::learn
