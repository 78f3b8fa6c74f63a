// What is known at one point of a program, on some of the paths that lead there.
#pragma once

#include <array>

#include "vm/isa/registers.hpp"
#include "vm/verify/stack.hpp"

namespace weir {

struct CallFrame {
    size_t function = 0;
    std::array<Value, register_count> registers;
    Stack stack;

    bool operator==(const CallFrame&) const = default;
};

/// Lower bounds on the packet's size, in bytes.
struct PacketSizes {
    int32_t direct = 0;     ///< From `data` to `data_end`.
    int32_t meta = 0;       ///< From `data_meta` to `data`.
    uint32_t loadable = 0;  ///< For packet loads, which also reach what is not in one piece.

    /// For a pointer into the packet or its metadata, the best that is known of its `room`.
    int64_t room_of(const Value& pointer) const;
    bool operator==(const PacketSizes&) const = default;
};

/// What a program must give back before it ends, by the identities of the pointers.
struct Debts {
    std::vector<uint32_t> references;  ///< In order.
    uint32_t lock = 0;

    bool operator==(const Debts&) const = default;
};

/// How a state came about. It serves only to explain a refusal.
struct History {
    struct Turn {
        Pc pc;
        bool taken;
        bool operator==(const Turn&) const = default;
    };
    std::array<std::optional<Turn>, 3> turns;  ///< The last few branches that could have gone either way.
    std::optional<Pc> length_check;            ///< The last one that showed the packet to be longer.
    bool joined = false;
};

struct State {
    std::vector<CallFrame> frames;  ///< The running function's is last.
    PacketSizes sizes;
    Debts debts;
    /// For each running loop that a certificate sums up: what its counter was when this round began.
    std::vector<Value> marks;
    uint32_t tie_groups = Tie::packet_length;  ///< The highest in use.
    uint64_t cost = 0;                         ///< No more instructions than this have run.
    History history;

    Value& operator[](Reg reg) { return frames.back().registers[reg]; }
    const Value& operator[](Reg reg) const { return frames.back().registers[reg]; }
    void forget(RegisterSet registers);
    /// Puts one of this state's values in a group if it has none, so that a copy of it will be tied to it.
    const Value& tied(Value& value);
    /// How many values it holds, as a measure of the time and memory that it takes.
    size_t size() const;

    template <class Visit>
    void for_each_value(Visit visit) {
        for (CallFrame& frame : frames) {
            for (Value& value : frame.registers) visit(value);
            frame.stack.for_each_value(visit);
        }
        for (Value& value : marks) visit(value);
    }

    template <class Visit>
    void for_each_value(Visit visit) const {
        const_cast<State&>(*this).for_each_value([&](const Value& value) { visit(value); });
    }

    /// Keeps what holds of both states, which must have the same frames and debts. Groups are numbered afresh, so two
    /// results that know the same are equal.
    void join(const State& other);
    /// As `join`, but repeating it soon changes nothing.
    void widen(const State& other);
    bool knows_the_same(const State& other) const {
        return frames == other.frames && sizes == other.sizes && debts == other.debts && marks == other.marks;
    }

private:
    template <class Finish>
    void merge(const State& other, Finish finish);
};

/// The states that have reached one point.
class StateSet {
public:
    static constexpr size_t max_apart = 48;

    /// Which states to keep apart, for as long as there is room. Those with different debts always are.
    struct Rule {
        bool all = false;             ///< All that differ, and not only those with different kinds of value.
        SlotSet slots = ~SlotSet{0};  ///< The running function's stack slots whose kinds matter.
        RegisterSet tested{};         ///< Also those that these registers tell apart, as a flag or a result does.
    };

    /// Returns false if there is no room and no state with the same debts.
    [[nodiscard]] bool add(State&& state, const Rule& rule);
    /// A state that the rule does not keep apart from this one, or null.
    State* alike(const State& state, const Rule& rule);

    const std::vector<State>& states() const { return states_; }
    std::vector<State> take() { return std::move(states_); }
    size_t size() const;

private:
    std::vector<State> states_;
};

}  // namespace weir
