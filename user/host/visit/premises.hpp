// Where a host's agents stay: its traffic, the confined workers that handle their bytes, and the kernel's hooks.
#pragma once

#include <filesystem>
#include <memory>

#include "user/host/visit.hpp"
#include "user/policy/setting.hpp"

namespace weir::host {

/// From the table of [traffic.NAME] tables, in the file's order. Paths count from `folder`.
std::vector<Traffic> traffic_from(const Setting& tables, const std::filesystem::path& folder);
/// From an owner's table, whose key is the name. The caller reads `other_keys`, and any that is left is an `Error`.
Welcome welcome_from(const Setting& table, const std::filesystem::path& folder, const Setting::Words& other_keys);

/// Why a host with those terms and that many CPUs would refuse the agent, if it would. It judges in this process, so it
/// is for one's own agents. Throws an `Error` if the cargo is malformed. `leg` matters only for a rendezvous.
std::optional<agent::Objection> predict_refusal(const agent::Bundle& bundle, const Welcome& welcome,
                                                std::span<const Offer> offers, unsigned cpus,
                                                const agent::Leg& leg = {});
/// This host's, as per-CPU maps are charged.
unsigned cpus_here();

/// Any number of threads may use it at once.
class Premises {
public:
    /// Forks the process that all workers are copies of. So make it before any key is read or any thread is started.
    Premises();
    ~Premises();

    // These two throw an `Error` only if the host is at fault: no worker can be had, or one of the services threw.

    /// Has a worker read a bundle, its cargo and its state, and look for a flaw. Returns what is wrong, as printable
    /// text. Only bytes that pass may be decoded here.
    std::optional<std::string> screen(Bytes bundle);
    /// Runs the whole visit on this thread. If the agent or its worker goes wrong, its ending is `failed`.
    VisitResult visit(const VisitOrder& order, const VisitServices& services, const Recall& recall);

    /// What its maps take when they are full. The bundle must have passed `screen`.
    static uint64_t memory_of(const agent::Bundle& bundle);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace weir::host
