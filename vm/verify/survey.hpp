// What a proof saw at each instruction, over all its paths. It is more than `Facts` hold, and costs more to gather, so
// only the flow analysis and the rewrites ask for it.
#pragma once

#include <functional>
#include <map>

#include "vm/verify/observer.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// In its values, a pointer to the stack has for its `subject` the function whose stack that is.
class Survey final : public Observer {
public:
    /// A record, a socket or a lock that may be held.
    struct Debt {
        uint32_t identity;
        bool is_sure;  ///< It is held on every path, and is not null.
    };

    explicit Survey(std::span<const Slot> slots);

    bool is_reached(Pc pc) const { return at_[pc].reached; }
    /// What a register that the instruction reads may hold: one value for each kind.
    std::span<const Value> values(Pc pc, Reg reg) const;
    /// The same, if it is always of one kind. Otherwise null.
    const Value* value(Pc pc, Reg reg) const;
    std::optional<uint64_t> constant(Pc pc, Reg reg) const;
    /// The registers that are usable on every path.
    RegisterSet always_set(Pc pc) const { return at_[pc].always_set; }
    /// All the memory that it may touch, but for the context. `is_whole` holds only if it does on every path.
    std::span<const Touch> touches(Pc pc) const { return at_[pc].touches; }
    std::span<const Debt> references(Pc pc) const { return at_[pc].references; }
    /// Its identity means nothing.
    std::optional<Debt> lock(Pc pc) const { return at_[pc].lock; }

    void restart() override;
    void before(Pc pc, const State& state) override;
    void touch(Pc pc, const State& state, Touch touch) override;

private:
    struct Seen {
        bool reached = false;
        RegisterSet always_set = ~RegisterSet{};
        std::vector<Touch> touches;
        std::vector<Debt> references;
        std::optional<Debt> lock;
    };
    /// The registers that an instruction reads, which have a place each in `operands_`.
    struct Reads {
        RegisterSet registers;
        uint32_t first_place;
    };

    size_t place_of(Pc pc, Reg reg) const;
    void note_value(Pc pc, Reg reg, const Value& value);
    static void note_debts(Seen& seen, const State& state);

    std::vector<Reads> reads_;
    uint32_t operand_count_ = 0;
    std::vector<Seen> at_;
    std::vector<Value> operands_;  ///< Unset until one is seen, and `mixed` once there are `several_kinds_`.
    std::map<size_t, std::vector<Value>> several_kinds_;
};

struct Surveyed {
    Verified verified;
    Survey survey;
};

/// `verify`, or `check` with a certificate in hand.
using Prover = std::function<Judgement(Program, const Constraints&)>;

/// Throws the `Refusal`, if there is one.
Surveyed surveyed(Program program, Constraints constraints = {}, const Prover& prover = verify);

}  // namespace weir
