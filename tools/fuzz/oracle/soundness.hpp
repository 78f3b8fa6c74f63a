// The verifier's promises, held against real runs in the checking interpreter.
#pragma once

#include <vector>

#include "vm/verify/observer.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

/// Keeps the states of one proof. It reuses its memory for the next.
class ProofRecord : public Observer {
public:
    void restart() override;
    void before(Pc pc, const State& state) override;

    /// Indexes for `state`.
    std::span<const uint32_t> at(Pc pc) const;
    const State& state(uint32_t index) const { return states_[index]; }

private:
    std::vector<State> states_;
    size_t count_ = 0;
    std::vector<std::vector<uint32_t>> by_pc_;
};

/// Runs the program on inputs drawn from `seed`. Throws a `Finding` if it faults, leaks an address, passes its bound or
/// its constraints, or at any step is outside its facts or all of the proof's states.
void check_soundness(const Verified& program, const Constraints& constraints, const ProofRecord& proof, uint32_t seed);

}  // namespace weir::fuzz
