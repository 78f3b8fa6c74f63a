// All that changes during a visit, and so all that a checkpoint holds.
#pragma once

#include <algorithm>

#include "user/agent/assertions/assertions.hpp"

namespace weir::host::visiting {

/// What a visit may spend and let out, and what it has. A byte costs as much as an instruction.
struct Purse {
    uint64_t allowance = 0;
    uint64_t max_bytes = 0;
    uint64_t spent = 0;
    uint64_t bytes = 0;
    WEIR_FIELDS(allowance, max_bytes, spent, bytes)

    uint64_t left() const { return allowance - spent; }
    /// For bytes.
    uint64_t room() const { return std::min(max_bytes - bytes, left()); }

    /// These take all of it or nothing, and say which.
    bool pay(uint64_t price) {
        if (price > left()) return false;
        spent += price;
        return true;
    }
    bool pay_for_bytes(uint64_t count) {
        if (count > room()) return false;
        spent += count;
        bytes += count;
        return true;
    }
};

struct Progress {
    agent::Digest terms{};  ///< Under others, its maps could hold what has since become secret.
    agent::State maps;      ///< Each that holds entries. During the stay, they are as of the last checkpoint.
    agent::State sent;      ///< Each outbox, as the journey's other agents know it.
    agent::Findings findings;
    agent::Watch watch;
    Purse purse;

    // The rest of the purse is kept for leaving.
    uint64_t for_packets = 0;                        ///< What they may still cost.
    uint64_t for_sending = 0;                        ///< The bytes that events and messages may still take.
    std::map<uint32_t, uint64_t> for_secret_events;  ///< Each such stream's own, which was paid for in advance.

    agent::Duration stayed{};
    uint64_t wire_bytes = 0;
    uint64_t runts = 0;
    WEIR_FIELDS(terms, maps, sent, findings, watch, purse, for_packets, for_sending, for_secret_events, stayed,
                wire_bytes, runts)
};

}  // namespace weir::host::visiting
