// One stay of one agent, as the host that keeps it in custody sees it.
#pragma once

#include <functional>
#include <stop_token>

#include "user/agent/bundle.hpp"
#include "user/agent/findings.hpp"
#include "user/agent/route.hpp"

namespace weir::host {

using agent::Blob;

/// What a host lets one owner's agents do.
struct Welcome {
    std::string name;  ///< The owner's, here. Maps are released to it.
    Policy policy;
    std::string domain;
    uint64_t max_bytes = 16 << 20;  ///< That one visit may carry or send away, or leave behind.
    agent::Duration max_stay = std::chrono::hours(24);
    Policy::Names reads_cabinets, writes_cabinets;
    bool meets = false;
    bool messages = false;
    WEIR_FIELDS(name, policy, domain, max_bytes, max_stay, reads_cabinets, writes_cabinets, meets, messages)
};

struct VisitOrder {
    const agent::Bundle& bundle;  ///< It has no flaw, and its state is the one to start from.
    const Welcome& welcome;
    uint64_t currency;   ///< What the agent has.
    uint64_t allowance;  ///< What may be spent here: no more than that, the ceiling, the policy or the domain leaves.
    Blob checkpoint;     ///< The last one, if the visit is being resumed.
};

/// What a visit asks of the host. They are called on the visit's thread.
struct VisitServices {
    /// Enough to resume from, and what has been spent so far.
    std::function<void(Bytes checkpoint, uint64_t spent)> save;
    /// Empty if nothing was ever left there.
    std::function<Blob(const std::string& name)> read_cabinet;
    /// For the journey's agents on its other hosts.
    std::function<void(Bytes message)> send_message;
    /// Those that have come for this journey since the last call.
    std::function<std::vector<Blob>()> take_messages;
};

struct VisitResult {
    bool is_refused = false;  ///< If so, the findings have an objection and nothing else is set.
    agent::Findings findings;
    agent::State carried;
    agent::Choice choice;
    uint64_t spent = 0;  ///< Bytes included.
    /// The host stores these with the visit's entry, so that a crash cannot leave them twice.
    std::map<std::string, Blob> cabinets;
};

}  // namespace weir::host
