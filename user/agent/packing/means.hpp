// The time and the currency that a journey gets if its manifest does not say. docs/manifest.md gives the reasons.
#pragma once

#include "user/agent/charter.hpp"

namespace weir::agent {

/// Ends a stay that states only packets.
constexpr Duration usual_wait_for_packets = std::chrono::minutes(10);

Duration usual_patience(const Stay& stay);
/// The charter has its stages, its stay and its patience.
Duration usual_lifetime(const Charter& charter);

/// What an agent can cost at worst, in instructions.
struct Prices {
    uint64_t packet = 0;
    uint64_t leaving = 0;  ///< For each visit: its arrival, sifting and departure, and the bytes that it takes away.
    bool chooses_route = false;
};

/// Gives the charter a currency and a ceiling, where they are 0.
void fund(Charter& charter, const Prices& prices);

}  // namespace weir::agent
