// A proof that can travel with its program. It holds what the verifier had to search for: where paths must be kept
// apart, and what holds at the head of each loop. The facts at other joins follow from those in the checker's one pass,
// in less time than it would take to read them.
#pragma once

#include "vm/verify/invariant.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

struct Certificate {
    std::vector<Pc> apart;   ///< The blocks, by their first instructions, at which paths are not joined.
    std::vector<Pc> summed;  ///< The loops that have invariants, in order. Any other is followed round by round.
    std::vector<Invariant> invariants;  ///< One for each time that the pass enters one of those.
};

/// Searches for a certificate that is quick to check. `check` accepts it under the same constraints.
std::variant<Certificate, Refusal> certify(const Program& program, const Constraints& constraints = {});

constexpr size_t max_certificate_size = 4 << 20;

std::vector<uint8_t> bytes_of(const Certificate& certificate);
/// Reads one from the start of `bytes`, and moves past it. Throws an `Error` that names `file` if it is damaged.
Certificate take_certificate(Bytes& bytes, std::string_view file);

}  // namespace weir
