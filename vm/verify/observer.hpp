#pragma once

#include "vm/verify/state.hpp"

namespace weir {

/// Watches a proof. If the program is accepted, then whenever an instruction runs, the machine is inside one of the
/// states that were shown for it since the last `restart`.
class Observer {
public:
    virtual ~Observer() = default;

    /// An attempt at a proof begins, and any earlier one is void.
    virtual void restart() = 0;
    virtual void before(Pc pc, const State& state) = 0;
};

}  // namespace weir
