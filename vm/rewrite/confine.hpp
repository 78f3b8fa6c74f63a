// Holds a program to the parts of a policy that no proof alone can: which of a packet's bytes it reads, and how its
// runs end.
#pragma once

#include "vm/rewrite/ledger.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

struct Confinement {
    Actions actions = observes;  ///< The result is still to be verified for these.
    PacketParts guarded = 0;     ///< A read of these ends the run, unless it has `secret_read_mark`.
    bool hardened = false;       ///< For a kernel that hardens it against speculation.
};

/// In the result:
/// - A verdict that lets a packet pass is the hook's neutral one, and a short packet does only what the actions allow.
/// - If anything is guarded, or the kernel would refuse its arithmetic, it holds offsets in place of pointers into the
///   packet, which it reads and writes through helpers. It sees no metadata, and all of a packet as if in one piece.
///
/// Throws a `Refusal` for a read that is certainly of a guarded part, and for what it cannot rewrite.
Program confine(const Surveyed& program, const Confinement& confinement, Ledger& ledger);

}  // namespace weir
