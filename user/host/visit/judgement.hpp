// Whether a host lets an agent visit. A prediction and a real refusal both come from here.
#pragma once

#include "user/agent/admit.hpp"
#include "user/host/visit.hpp"

namespace weir::host::visiting {

/// Of all that can be judged without a proof. Returns which offer the agent gets, and none at a rendezvous.
std::variant<std::optional<size_t>, agent::Objection> judge_terms(const agent::Charter& charter, const agent::Leg& leg,
                                                                  const Hook& hook, const Welcome& welcome,
                                                                  std::span<const Offer> offers);

/// Of the programs, for the kernel or for a capture.
std::variant<agent::Admitted, agent::Objection> judge_cargo(const agent::Cargo& cargo, const agent::Charter& charter,
                                                            const Policy& granted, bool is_live, unsigned cpus,
                                                            Prover prover);

inline const Hook& hook_of(const agent::Cargo& cargo) { return *cargo.file.object.programs.front().program.hook; }

}  // namespace weir::host::visiting
