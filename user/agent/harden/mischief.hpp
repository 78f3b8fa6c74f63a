// How each kind of fault is done.
#pragma once

#include "user/agent/harden/fault.hpp"
#include "vm/runtime/environment.hpp"

namespace weir::agent::harden {

/// Changes, adds, moves or removes an entry of any map that has one, or empties the map. Returns its name.
std::string alter_state(MapStore& maps, Dice& dice);

/// Without the instruction, or without the stretch of its source line, or with its branch going the other way.
Code skipping(const Verified& program, Pc pc, Dice& dice);

/// A clock that is ahead, fast, slow or stopped.
class WrongClock {
public:
    WrongClock(uint64_t start_ns, Dice& dice);
    uint64_t operator()(uint64_t true_ns) const {
        return start_ns_ + offset_ns_ + (true_ns - start_ns_) * percent_ / 100;
    }

private:
    uint64_t start_ns_;
    uint64_t offset_ns_;
    uint64_t percent_;
};

uint64_t call_truly(const Binding& binding, const Interceptor::Arguments& given);

/// It borrows the fault. A lie is the same each time, as a bug's would be, so asking twice does not expose it.
class BadHelpers {
public:
    using Arguments = Interceptor::Arguments;

    explicit BadHelpers(const Fault& fault) : fault_(fault) {}

    uint64_t call(const Binding& binding, Arguments arguments);

private:
    uint64_t lie(const Binding& binding, Arguments arguments);
    uint64_t other_entry(Map& map);
    void flip_bit(std::span<uint8_t> bytes) const;

    const Fault& fault_;
    std::map<const Map*, Blob> other_keys_;
};

}  // namespace weir::agent::harden
