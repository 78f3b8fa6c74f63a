// What holds each time that a loop begins a round, so that one round can stand for them all.
#pragma once

#include <functional>

#include "vm/verify/state.hpp"

namespace weir {

/// It may come from anyone. It only says how to weaken the state that enters the loop, and is then put to the test.
struct Invariant {
    /// A register, or bytes of a stack.
    struct Place {
        uint8_t depth = 0;  ///< Indexes `State::frames`.
        uint8_t size = 0;   ///< 0 for a register.
        int16_t at = 0;
    };

    struct Change {
        enum class Kind : uint8_t { within, any_number, unusable };

        Place place;
        Kind kind = Kind::unusable;
        int32_t room = Value::no_room;
        Tie tie;  ///< Groups are the invariant's own.
        Number number;
    };

    std::vector<Change> changes;
    /// What moves one way in every round. `bpf_loop` counts for itself, and needs none.
    std::optional<Place> counter;

    /// Whether each place exists in some state, and each set is in form. All else here requires that.
    bool is_well_formed() const;
    /// The changes that take `entry` to `general`, which holds all of it.
    static Invariant between(const State& entry, const State& general);
};

/// Runs one round, and returns the states that begin the next.
using Round = std::function<std::vector<State>(State)>;

struct Induction {
    State start;              ///< Holds whenever a round begins. Its cost is 0.
    uint64_t round_cost = 0;  ///< Of a round that leads to another.
    uint64_t repeats = 0;     ///< At most this many do, if there is a counter.
};

/// Runs one round. With a counter, the states in it have one more mark. Nothing if the invariant does not hold.
std::optional<Induction> induce(const Invariant& invariant, const State& entry, const Round& round);

/// Gives the analysis the invariants of the loops that it is not to follow round by round.
class Guide {
public:
    virtual ~Guide() = default;

    /// `pc` starts a loop, or calls `bpf_loop`.
    virtual bool sums_up(Pc pc) const = 0;
    /// Is asked each time that a state enters such a loop. `trial` runs a round and forgets where else it led.
    virtual std::optional<Invariant> invariant_for(const State& entry, bool needs_counter, const Round& trial) = 0;
};

}  // namespace weir
