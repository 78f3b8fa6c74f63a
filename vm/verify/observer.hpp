#pragma once

#include "vm/verify/state.hpp"

namespace weir {

/// Memory that an instruction, or a helper that it calls, touches.
struct Touch {
    Reg through;
    Value pointer;
    Extent extent;  ///< It stays within these offsets.
    bool reads;
    bool writes;
    bool is_whole;  ///< It surely touches every one of them.
};

/// Watches a proof. If the program is accepted, then whenever an instruction runs, the machine is inside one of the
/// states that were shown for it since the last `restart`.
class Observer {
public:
    virtual ~Observer() = default;

    /// An attempt at a proof begins, and any earlier one is void.
    virtual void restart() = 0;
    virtual void before(Pc pc, const State& state) = 0;
    virtual void touch(Pc, const State&, Touch) {}
};

}  // namespace weir
