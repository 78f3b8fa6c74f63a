// What is known at one point of a program, on some of the paths that lead there.
#pragma once

#include <array>

#include "vm/isa/registers.hpp"
#include "vm/verify/stack.hpp"

namespace weir {

struct Frame {
    size_t function = 0;
    std::array<Value, register_count> registers;
    Stack stack;

    bool operator==(const Frame&) const = default;
};

struct State {
    std::vector<Frame> frames;  ///< The running function's is last.
    uint32_t packet_bytes = 0;  ///< The packet has at least this many.
    uint64_t cost = 0;          ///< No more instructions than this have run.

    Value& operator[](Reg reg) { return frames.back().registers[reg]; }
    const Value& operator[](Reg reg) const { return frames.back().registers[reg]; }
    void forget(RegisterSet registers);
    /// How many values it holds, as a measure of the time and memory that it takes.
    size_t size() const;
};

/// The states that have reached one point. Those that hold the same kinds of value are joined. The rest are kept
/// apart, up to a limit, because joining them would lose a pointer or the fact that a register is set.
class StateSet {
public:
    static constexpr size_t max_apart = 32;

    void add(State state);
    std::vector<State> take() { return std::move(states_); }
    size_t size() const;
    /// Whether the two know the same, whatever they cost.
    bool repeats(const StateSet& other) const;

private:
    std::vector<State> states_;
};

}  // namespace weir
