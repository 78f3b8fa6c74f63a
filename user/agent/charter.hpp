// What an owner signs: the manifest, with its hosts and maps resolved, and the digest of the programs.
#pragma once

#include "user/agent/formula.hpp"
#include "user/policy/policy.hpp"

namespace weir::agent {

/// Indexes `Charter::hosts`.
using HostIndex = uint16_t;

/// Of a host, a label or an agent: letters, digits, '-', '_' and '.', starting with a letter or a digit. So it is safe
/// in a file's name and on a terminal.
bool is_name(std::string_view text);

struct Destination {
    std::string name;
    PublicKey key;  ///< As the roster had it. A host that has since changed its key uses this one for the journey.
    WEIR_FIELDS(name, key)
};

struct Stage {
    enum class Kind : uint8_t {
        visit,  ///< One host.
        clone,  ///< A clone goes to each host, and then home. It can only be the last stage.
        vote,   ///< 2t+1 hosts that see the same traffic. The journey goes on once t+1 agree.
        last = vote
    };

    Kind kind = Kind::visit;
    std::vector<HostIndex> hosts;
    std::vector<HostIndex> standbys;  ///< Each can take the place of one that stays silent.
    uint32_t tolerance_ppm = 0;       ///< How far, in parts per million, numbers may differ and still agree.
    uint64_t slack = 0;               ///< Numbers that are no further apart than this agree too.
    WEIR_FIELDS(kind, hosts, standbys, tolerance_ppm, slack)

    size_t quorum() const { return hosts.size() / 2 + 1; }
};

/// A visit ends at whichever comes first, or with its capture.
struct Stay {
    Duration time{};
    std::optional<uint64_t> packets;
    WEIR_FIELDS(time, packets)
};

/// The last stage is a meeting with another owner's agent, at one host or as clones at two. No packet is seen there.
struct Rendezvous {
    PublicKey partner;
    Duration wait{};
    WEIR_FIELDS(partner, wait)
};

struct Charter {
    static constexpr std::string_view purpose = "charter";

    std::string name;
    Digest cargo{};                  ///< See `digest_of_cargo`.
    std::vector<Destination> hosts;  ///< All that it may go to, by its itinerary or by its own choice.
    std::vector<Stage> stages;
    std::vector<MapTerms> maps;  ///< One for each of the cargo's.
    Stay stay;
    std::string traffic;    ///< Which of a host's offers it wants, or nothing for the first that has its hook.
    Policy permits;         ///< A host grants no more than both this and its own policy allow.
    uint64_t currency = 0;  ///< In instructions, for the whole family.
    uint64_t ceiling = 0;   ///< What one host will spend on the journey, however often it is sent the agent.
    Time expires;
    Duration patience{};             ///< How long a host may stay silent before it is routed round.
    bool reports_from_each = false;  ///< Results go home with each receipt, and are not carried.
    std::vector<Assertion> assertions;
    std::optional<Rendezvous> rendezvous;
    Blob oracle;  ///< Sealed to the owner, or empty.
    WEIR_FIELDS(name, cargo, hosts, stages, maps, stay, traffic, permits, currency, ceiling, expires, patience,
                reports_from_each, assertions, rendezvous, oracle)

    void check(const wire::Reader& reader) const;
};

inline Digest digest_of_cargo(Bytes cargo) { return hash("cargo", cargo); }

template <>
struct Foreign<Policy::Data> {
    static auto fields(auto& data) { return std::tie(data.parts, data.maps); }
};

template <>
struct Foreign<Policy> {
    static auto fields(auto& policy) {
        return std::tie(policy.hooks, policy.actions, policy.helpers, policy.map_kinds, policy.secret, policy.untrusted,
                        policy.released, policy.held, policy.max_instructions, policy.max_memory, policy.allowance,
                        policy.fails_closed, policy.hardened);
    }
};

}  // namespace weir::agent
