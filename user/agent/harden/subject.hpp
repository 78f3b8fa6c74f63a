// An agent as `pack` would make it, though unsigned and with nowhere to go.
#pragma once

#include "user/agent/admit.hpp"
#include "user/agent/assertions/assertions.hpp"
#include "user/agent/assertions/witness.hpp"
#include "user/agent/packing/manifest.hpp"

namespace weir::agent::harden {

struct Subject {
    Cargo cargo;
    Charter charter;                 ///< Only its maps and its assertions.
    Habits habits;                   ///< Of the first program, as its author wrote it.
    std::vector<Verified> programs;  ///< Those that take packets, in the cargo's order.
    std::vector<Aide> aides;         ///< In the order in which they run.

    /// With the manifest's assertions, then `more`, and whatever code those or `extra` call for. Throws an `Error` if
    /// `pack` would not make it.
    explicit Subject(const Manifest& manifest, const std::vector<AssertionText>& more = {},
                     const Witnesses& extra = {});

    const Maps& maps() const { return cargo.maps(); }
    /// Whether the owner or a later host is given it.
    bool is_in_answer(MapIndex map) const;
};

}  // namespace weir::agent::harden
