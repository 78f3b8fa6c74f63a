// From a stranger's programs to ones that keep a policy, wherever they run.
#pragma once

#include "user/policy/applicants.hpp"
#include "user/policy/policy.hpp"
#include "vm/verify/flows.hpp"

namespace weir {

struct Admission {
    /// In the order that they were given, and all with the same `maps`. If a program array names the first, then that
    /// is called NAME.entry here, and the one for tail calls comes last.
    std::vector<Verified> programs;
    Ledger ledger;
    std::vector<Labels> map_labels;  ///< What can have shaped each map.
    uint64_t max_instructions = 0;   ///< Of the programs' own, for one packet, tail calls included.
    bool handles_secrets = false;    ///< Even if they shape no map, they can shape the path that a run takes.
};

struct Denial {
    size_t program;
    Refusal refusal;
};

std::variant<Admission, Denial> admit(Applicants& applicants, const Policy& policy);
/// The same, for programs that try only one policy.
std::variant<Admission, Denial> admit(std::span<const Program> programs, const Policy& policy,
                                      const AdmissionOptions& options = {});

}  // namespace weir
