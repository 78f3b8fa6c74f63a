// What a host tells the owner alone.
#pragma once

#include "user/agent/trail.hpp"

namespace weir::agent {

/// Why a host would not run a program. The owner has the source, and finds the line.
struct Objection {
    std::string cause;
    std::string remedy;
    std::string program;  ///< Empty if it is to the agent as a whole.
    uint32_t instruction = 0;
    WEIR_FIELDS(cause, remedy, program, instruction)
};

/// Its text is a stranger's.
struct Findings {
    enum class Ending : uint8_t {
        stayed,    ///< For its time or its packets, or to the capture's end.
        spent,     ///< Its currency, the ceiling or the host's allowance ran out.
        moved_on,  ///< By its own choice on arrival, so it saw no packet.
        evicted,
        cancelled,
        failed,
        last = failed
    };
    /// Runs that a guard ended.
    struct Stops {
        std::string program;
        uint32_t instruction = 0;
        uint64_t packets = 0;
        WEIR_FIELDS(program, instruction, packets)
    };

    /// Anyone can seal, so these keep a host from passing another's findings off as its own.
    JourneyId journey{};
    Leg leg;

    Ending ending = Ending::stayed;
    std::optional<Objection> objection;  ///< If it was refused, or it failed.
    uint64_t packets = 0;
    uint64_t skipped = 0;    ///< Packets that came once the allowance was spent.
    uint64_t allowance = 0;  ///< What the host granted for this visit.
    State results;
    std::map<uint32_t, std::vector<Blob>> events;  ///< By the index of their ring buffer.
    std::vector<std::string> withheld;             ///< Results that the host's policy keeps from the owner.
    std::vector<Stops> stops;
    /// A replica gives the state that went, and whoever counted a vote the state that came of it.
    std::optional<SaltedState> came, went;
    Testimony testimony;
    std::vector<std::string> left_behind;  ///< Results that the limit on bytes, or the currency, did not cover.
    uint64_t lost_events = 0;              ///< For the same reasons.
    std::vector<PublicKey> met;            ///< The owners of the agents that it met.
    bool is_live = false;                  ///< Otherwise it ran over a capture, which takes no set time.
    WEIR_FIELDS(journey, leg, ending, objection, packets, skipped, allowance, results, events, withheld, stops, came,
                went, testimony, left_behind, lost_events, met, is_live)
};

/// Puts them in an entry that is about to be signed, and returns what is to go beside it.
Blob seal_findings(Findings findings, Entry& entry, const PublicKey& owner);
/// Throws an `Error` if they are not the entry's, or cannot be read.
Findings open_findings(const Link& link, const SecretKey& owner);

}  // namespace weir::agent
