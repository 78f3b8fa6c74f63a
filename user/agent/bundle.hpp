// An agent, as `pack` writes it and as it travels.
#pragma once

#include "user/agent/trail.hpp"

namespace weir::agent {

struct Bundle {
    static constexpr Format format{"WEIRAGNT", "an agent"};

    Signed<Charter> charter;  ///< Its signer is the owner.
    Blob cargo;               ///< An encoded `Cargo`.
    Nonce nonce{};            ///< Makes each sending a journey of its own.
    Trail trail;              ///< Empty until it is sent.
    SaltedState state;        ///< The carried maps. At first that is none, and they start as the cargo has them.
    Leg to;                   ///< Which of the last entry's hand-overs this copy is.
    WEIR_FIELDS(charter, cargo, nonce, trail, state, to)

    const PublicKey& owner() const { return charter.signer; }
    JourneyId journey() const;
    const Signed<Entry>& last_entry() const { return trail.back().entry; }
};

JourneyId journey_id(const Signed<Charter>& charter, const Nonce& nonce);

/// Starts a new journey. One copy is then to go to each of the last entry's hand-overs.
Bundle launch(Bundle packed, const SecretKey& owner, Time time = now());

/// Throws an `Error` that names `place`. It checks the form only: see `flaw_in` for the rest.
Bundle read_bundle(Bytes bytes, std::string_view place);

}  // namespace weir::agent
