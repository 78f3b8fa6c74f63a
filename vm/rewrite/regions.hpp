// Which bytes a program means to touch, and which it may.
#pragma once

#include "vm/rewrite/guards.hpp"
#include "vm/verify/step.hpp"

namespace weir {

/// Accesses through one register.
struct Reference {
    Reg through;
    Extent bytes;  ///< From the register.
    Pc furthest;   ///< The access that reaches their end.
    uint8_t size = 1;
    bool reads = true;
    bool is_atomic = false;
};

/// All the offsets that `bytes` may have, from a pointer whose own is `start`.
inline Extent offsets_of(const Number& start, Extent bytes) {
    return {signed_low(start) + bytes.begin, signed_high(start) + bytes.end};
}

/// That of a load, a store or an atomic instruction.
std::optional<Reference> reference_at(const Code& code, Pc pc);
/// Those through `reg` that surely follow from `pc` on, before the run has had any further effect. So a run in which
/// one of them would fail may as well stop now.
std::optional<Reference> sure_references(const Code& code, Pc pc, Reg reg);

class Regions {
public:
    explicit Regions(const Subject& subject);

    /// Nothing, unless it points to bytes that a guard can bound.
    static std::optional<Region> of(const State& state, const Value& pointer);
    /// Whether a verifier lets an access touch any of these offsets, leaving aside where the packet ends.
    bool allow(const State& state, const Value& pointer, Extent offsets, bool is_exact) const;
    /// The offsets that a guard lets through: those round `anchor`, as far as the region's ends, a lock or a stored
    /// pointer. A stack ends where its function's code stops naming it, so that weir's own slots can lie beyond.
    Extent bounds(const State& state, const Value& pointer, int64_t anchor) const;

private:
    Extent whole(const Value& pointer) const;
    std::vector<Extent> obstacles(const State& state, const Value& pointer) const;

    const Program& program_;
    std::vector<int64_t> frame_starts_;  ///< By function.
};

}  // namespace weir
