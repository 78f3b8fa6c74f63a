// Follows a program as the verifier would. Where a step would not be proven it adds a guard, narrows the state as that
// guard will, and carries on. A guard also holds for the paths that came by earlier, so this is repeated until it has
// nothing more to change.
#pragma once

#include <array>

#include "vm/rewrite/fuel.hpp"
#include "vm/rewrite/regions.hpp"
#include "vm/verify/analysis.hpp"

namespace weir {

/// Each `admit` adds or tightens what guards it needs, applies them, and returns whether any run gets past.
class GuardFinder final : public Overseer {
public:
    GuardFinder(const Subject& subject, const Regions& regions, Fuel& fuel);

    /// Nothing, if the last analysis changed them.
    std::optional<Guards> settled() const;

    void restart() override;
    bool run(Pc pc, State& state, const std::function<void()>& step) override;
    bool assume(Pc pc, State& state, bool taken, const std::function<bool()>& narrow) override;
    bool allows_repeat(BlockId head, uint64_t repeat) override { return fuel_.allows_repeat(head, repeat); }

private:
    using Site = std::pair<Pc, Reg>;
    /// What a guard is built on, such as a region and an offset in it.
    using Premise = std::array<int64_t, 3>;

    /// The operands of an addition or a subtraction that may move a pointer.
    struct Move {
        Reg result;
        Reg pointer;
        std::optional<Reg> amount;
    };

    /// For a guard, and the stop that it may lead to.
    static constexpr uint64_t steps_for_guard = 16;

    // guard_finder.cpp
    Value& value(Reg reg) { return (*state_)[reg]; }
    Guard& guard(Reg reg) { return guards_.at[pc_][reg]; }
    Guard known(Reg reg) const;
    bool is_steady(Reg reg, std::optional<Premise> premise);
    bool survives(Reg reg, Condition condition, int64_t limit);
    bool admit_null(Reg reg);
    bool admit_number(Reg reg, bool is_needed, Guard::Interval interval, Pc blamed);
    Step step() { return {subject_, ignored_, *state_, pc_}; }
    [[noreturn]] void refuse_mixture();

    // guard_moves.cpp
    bool run_move(const Alu& in, const std::function<void()>& step);
    bool admit_amount(const Alu& in, const Move& move, const std::optional<Reference>& sure);
    bool admit_index(const Value& pointer, Reg index, const Reference& sure);
    void run_with_mended_amount(const Move& move, const std::function<void()>& step);

    // guard_accesses.cpp
    bool admit(const Reference& reference);
    bool admit_reach(const Reference& reference);
    void plan_for_packet(const Reference& reference, const Region& region);
    void plan_for_memory(const Reference& reference, const Region& region);
    void require_start(const Value& pointer, const Region& region);
    bool remake(Reg reg, const Guard::Reach& reach);
    void zero_unwritten(const Value& pointer, Extent bytes);
    bool admit_arguments(const Helper& helper);
    bool admit_argument(const Helper& helper, Reg reg, const MapSpec* map);
    bool admit_buffer(const Helper& helper, Reg reg, bool reads);

    const Subject& subject_;
    const Regions& regions_;
    Fuel& fuel_;
    Facts ignored_;

    Guards guards_;
    std::map<Site, std::optional<Premise>> premises_;  ///< Empty once one has varied.
    std::map<Site, int64_t> anchors_;                  ///< Where an access first started.
    std::map<Pc, Reg> amounts_;                        ///< Which operand of a move is the number.

    // Of this analysis.
    std::optional<Guards> at_start_;  ///< Empty if any have been withdrawn since.
    std::vector<bool> passed_;
    bool may_jump_ = false;
    Pc pc_ = 0;
    State* state_ = nullptr;
};

}  // namespace weir
