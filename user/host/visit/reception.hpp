// Letting an agent in: the grant, the worker, and whoever is to run its programs.
#pragma once

#include "user/host/visit/loader.hpp"
#include "user/host/visit/meetings.hpp"
#include "user/host/visit/recent.hpp"

namespace weir::host::visiting {

/// What all of a host's visits share.
struct Facilities {
    Zygote zygote{serve_host};
    Recent<KernelPrograms> for_hooks;
    Recent<Admit::Answer> for_captures;
    Loader loader;
    MeetingRoom meeting_room;
};

/// Carries an exception of the host's own past whatever would blame it on the agent.
struct HostFault {
    std::exception_ptr cause;
};

/// Calls `step`, and throws what that does as a `HostFault`.
auto on_hosts_side(const auto& step) try { return step(); } catch (...) {
    throw HostFault{std::current_exception()};
}

/// It borrows both. Its functions throw an `Error` if the agent or its worker goes wrong.
class Reception {
public:
    Reception(Facilities& facilities, const VisitOrder& order);

    /// Nothing else may be called unless this finds none.
    std::optional<agent::Objection> find_objection();

    const agent::Cargo& cargo() const { return cargo_; }
    const Maps& maps() const { return cargo_.maps(); }
    const Policy& granted() const { return granted_; }
    const Outline& outline() const { return outline_; }
    /// Of all that admission depends on.
    const agent::Digest& terms() const { return terms_; }
    bool is_live() const { return traffic_ && traffic_->offer.is_live; }

    /// The worker gets only the maps that the aide uses, and only those that it can change are taken back.
    RunAide::Answer run_aide(uint32_t index, Blob arguments, State& maps);
    std::unique_ptr<Post> take_post(BeginStay terms, const Recall& recall);

private:
    std::optional<agent::Objection> admit_for_hook();
    std::optional<agent::Objection> admit_for_capture();
    Admit::Answer start(std::optional<Worker>& worker, Admit::Need need, Blob rewritten = {});
    RunAide::Answer ask_confidant(RunAide request);
    void check(const Outline& outline) const;

    Facilities& facilities_;
    const VisitOrder& order_;
    const agent::Charter& charter_;
    agent::Cargo cargo_;
    Policy granted_;
    agent::Digest terms_;
    const Traffic* traffic_ = nullptr;  ///< Null at a rendezvous.
    Outline outline_;
    std::shared_ptr<const KernelPrograms> programs_;
    std::optional<Worker> worker_;
    /// At a hook, it alone is shown secret maps. Over a capture there is no point, since the other reads the packets.
    std::optional<Worker> confidant_;
};

}  // namespace weir::host::visiting
