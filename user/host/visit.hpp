// One stay of one agent, as the host that keeps it in custody sees it.
#pragma once

#include <atomic>
#include <functional>

#include "user/agent/amounts.hpp"
#include "user/agent/bundle.hpp"
#include "user/agent/findings.hpp"
#include "user/agent/route.hpp"
#include "user/capture/descriptor.hpp"

namespace weir::host {

using agent::Blob;
using agent::left_of;
using agent::saturated_sum;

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

/// What a host publishes of some traffic that agents may watch.
struct Offer {
    std::string name;
    uint8_t hooks = 0;     ///< `HookBit`s.
    bool is_live = false;  ///< Otherwise it is a capture.
    WEIR_FIELDS(name, hooks, is_live)
};

struct Traffic {
    Offer offer;
    std::string target;             ///< A capture's path, an interface's name or a cgroup's folder.
    std::optional<bool> is_egress;  ///< If it is not stated, the program's section decides.
};

/// Ends a visit early, from any thread, before or while it runs. The first reason stands.
class Recall {
public:
    /// A suspended visit saves a checkpoint and returns, and is to be ordered again with that.
    enum class Reason : uint8_t { none, evicted, cancelled, suspended, last = suspended };

    Recall();
    void request(Reason reason);
    Reason reason() const { return reason_; }
    /// Readable once there is a reason.
    int descriptor() const { return event_.get(); }

private:
    std::atomic<Reason> reason_ = Reason::none;
    Descriptor event_;
};

struct VisitOrder {
    const agent::Bundle& bundle;  ///< It has no flaw, and its state is the one to start from.
    const Welcome& welcome;
    uint64_t currency;   ///< What the agent has.
    uint64_t allowance;  ///< What may be spent here: no more than that, the ceiling, the policy or the domain leaves.
    Blob checkpoint;     ///< The last one, if the visit is being resumed.
    std::span<const Traffic> traffic;
    agent::Duration checkpoint_interval = std::chrono::seconds(3);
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
    bool is_refused = false;    ///< If so, the findings have an objection and nothing else is set.
    bool is_suspended = false;  ///< If so, nothing else is set.
    agent::Findings findings;
    agent::State carried;  ///< If the visit failed, it is the state that came.
    agent::Choice choice;
    uint64_t spent = 0;  ///< Bytes included.
    /// The host stores these with the visit's entry, so that a crash cannot leave them twice.
    std::map<std::string, Blob> cabinets;
};

}  // namespace weir::host
