// From a few examples to a guess at every packet of their incident.
#pragma once

#include "user/learn/rules.hpp"

namespace weir::learn {

/// Packets about which the guess could well be wrong.
struct Doubt {
    std::string test;  ///< Which they fail.
    Indices packets;
    bool are_included;
};

struct Incident {
    Marks members;  ///< All of `like`, and none of `unlike`.
    std::vector<Doubt> doubts;
};

/// Both lists are in order, and `like` is not empty.
Incident guess_incident(const Packets& packets, const Indices& like, const Indices& unlike);

}  // namespace weir::learn
