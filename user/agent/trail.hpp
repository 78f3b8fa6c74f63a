// The signed record of a journey. Each entry names those before it by digest, so signing one signs them all.
#pragma once

#include "user/agent/charter.hpp"

namespace weir::agent {

/// It commits to the signed charter, so that no owner can choose another's.
using JourneyId = Digest;

/// One visit that a journey can make. It is the same on every fork, which is how a visit is made and counted once.
struct Leg {
    uint16_t stage = 0;
    /// The stage's host, and then each that the agent chose to go on to. It is empty for home.
    std::vector<HostIndex> path;
    bool is_errand = false;  ///< A clone that the agent made: it goes home, while another keeps to the itinerary.
    WEIR_FIELDS(stage, path, is_errand)

    auto operator<=>(const Leg&) const = default;
    bool is_home() const { return path.empty(); }
    HostIndex host() const { return path.back(); }
};

struct Handover {
    Leg to;
    uint32_t attempt = 1;  ///< One more for each host that the signer has given up on.
    uint64_t currency = 0;
    WEIR_FIELDS(to, attempt, currency)

    bool operator==(const Handover&) const = default;
};

/// A time in which the host was down, and the agent saw nothing.
struct Gap {
    Time from, to;
    WEIR_FIELDS(from, to)
};

struct Entry {
    static constexpr std::string_view purpose = "entry";

    enum class Outcome : uint8_t {
        launched,  ///< By the owner. It is always the first.
        visited,
        refused,    ///< The host would not run it, and passed it on.
        rerouted,   ///< Whoever handed it to `leg` has given up on that host.
        repeated,   ///< That visit was made on another fork, or this vote came too late, so it goes home.
        undecided,  ///< Too few replicas agreed, so it goes home.
        recalled,   ///< It was cancelled, or it expired, before it ran here.
        last = recalled
    };

    JourneyId journey{};
    std::vector<Digest> parents;  ///< One, or after a vote one for each ballot. The launch has none.
    Leg leg;
    Outcome outcome = Outcome::visited;
    Time arrived, left;
    std::vector<Gap> gaps;
    uint64_t spent = 0;
    Digest state_in{}, state_out{};   ///< Of the `SaltedState` that came, or that a vote gave, and of that which went.
    std::optional<Digest> findings;   ///< See `digest_of_findings`.
    bool sent_findings_home = false;  ///< They went with the receipt, so the trail does not have them.
    std::vector<Handover> next;
    WEIR_FIELDS(journey, parents, leg, outcome, arrived, left, gaps, spent, state_in, state_out, findings,
                sent_findings_home, next)

    /// Null if there is none.
    const Handover* handover_to(const Leg& to) const;
    void check(const wire::Reader& reader) const;
};

inline Digest digest_of_findings(Bytes sealed) { return hash("findings", sealed); }

/// An entry of a trail, or a receipt.
struct Link {
    Signed<Entry> entry;
    Blob findings;  ///< Sealed to the owner. It is empty in whichever of the trail and the receipt does not take them.
    WEIR_FIELDS(entry, findings)
};

/// Each entry comes after its parents, and all lead to the last.
using Trail = std::vector<Link>;

}  // namespace weir::agent
