// From a stranger's cargo to programs that keep a policy. Owners and hosts judge an agent by the same code.
#pragma once

#include "user/agent/cargo.hpp"
#include "user/agent/findings.hpp"
#include "user/policy/clearance.hpp"

namespace weir::agent {

/// What one run of an arrival, sifting or departure program may cost.
constexpr uint64_t max_aide_price = 1'000'000;

/// No more than both allow. A map that `permits` hold or release is asked for, and is released to `owner` alone, if
/// `host` releases it to that name.
Policy grant(const Policy& host, const Policy& permits, std::string_view owner);

/// By its section: "weir/arrival", "weir/sifting/MAP" or "weir/departure". Nothing, for a program that takes packets.
/// Throws an `Error` if the section is misspelt, or there is no such map.
std::optional<Duty> duty_of(const Object::Entry& entry);

/// The parts of a visit in which aides run, in order. Meeting maps are sifted once the meeting is over.
enum class Phase : uint8_t { arrival, after_stay, after_meeting, departure, last = departure };

/// An arrival, sifting or departure program. It is written as XDP, and its packet is what kernel/weir_agent.h lays out.
struct Aide {
    Duty duty;
    Phase phase;
    Verified program;
    uint64_t price;  ///< Of each run. It is the worst case, so that the bill tells nothing of the path.
    std::set<MapIndex> reads, writes;  ///< The maps that its code names, and those of them that it can change.
};

struct Admitted {
    Clearance clearance;      ///< Of the programs that take packets. Its labels are those of the whole cargo.
    std::vector<Aide> aides;  ///< In the order in which they run. Their maps are the cargo's, without the ledger.

    bool is_secret(MapIndex map) const { return clearance.oversight.map_labels[map] & secret_label; }
};

/// `maps` are the charter's, and a denial's `program` indexes the cargo's. The allowance is left for whoever makes the
/// ledger to set. `options.prover` sees every proof, so it can record them or replay them.
std::variant<Admitted, Denial> admit_cargo(const Cargo& cargo, std::span<const MapTerms> maps, const Policy& policy,
                                           const AdmissionOptions& options = {});
/// The least policy under which that can succeed. It may still refuse, as when a secret can shape a carried map.
std::variant<Policy, Denial> least_permits(const Cargo& cargo, std::span<const MapTerms> maps,
                                           const AdmissionOptions& options = {});

/// Throws it if it is a `Denial`.
template <class Result>
Result unless_denied(std::variant<Result, Denial> outcome) {
    if (const auto* denial = std::get_if<Denial>(&outcome)) throw Denial(*denial);
    return std::get<Result>(std::move(outcome));
}

/// Those that take packets, as they are and under no policy. Throws a `Denial`.
std::vector<Verified> packet_programs(const Cargo& cargo, const Constraints& constraints = {});

Objection objection_to(const Cargo& cargo, const Denial& denial);

}  // namespace weir::agent
