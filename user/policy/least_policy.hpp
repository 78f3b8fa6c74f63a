// The policy that grants programs what they need, and nothing else.
#pragma once

#include "user/policy/admission.hpp"

namespace weir {

/// It admits `programs`, which are as for `admit`, and would not without any one of its grants. The payload stays
/// secret and hardening stays on, where the programs allow that. If no policy admits them, it says why.
std::variant<Policy, Denial> least_policy(std::span<const Program> programs, const AdmissionOptions& options = {});

}  // namespace weir
