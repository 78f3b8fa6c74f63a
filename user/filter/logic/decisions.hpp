// A formula as a graph of tests, in which no path repeats a test that it has the answer to close at hand.
#pragma once

#include <span>

#include "user/filter/logic/logic.hpp"

namespace weir::filter {

class Decisions {
public:
    /// Indexes `steps`. A step leads only to lower ones.
    using StepId = uint32_t;
    static constexpr StepId rejected = 0, selected = 1;

    struct Step {
        FormulaId test;
        StepId yes, no;
    };
    struct Answer {
        FormulaId test;
        bool holds;
        bool operator==(const Answer&) const = default;
    };

    /// Throws an `Error` if there would be too many steps.
    Decisions(const Logic& logic, FormulaId formula);

    StepId first() const { return first_; }
    const std::vector<Step>& steps() const { return steps_; }
    /// False only if it is certain that no packet with those answers is selected.
    bool may_select(std::vector<Answer> given) const;

private:
    struct Search {
        std::vector<bool> hopeful;
        std::vector<Answer> path;
        int64_t budget;
    };

    StepId expand(FormulaId id, StepId yes, StepId no);
    void take_short_cuts();
    void drop_idle_steps();
    StepId skip_known(StepId from, std::span<const Answer> known) const;
    std::optional<bool> answer_to(FormulaId id, std::span<const Answer> known) const;
    std::vector<bool> hopeful_steps(std::span<const Answer> given) const;
    bool search(StepId from, Search& state) const;

    const Logic& logic_;
    std::vector<Step> steps_{2};
    StepId first_;
};

/// For an expression whose code would pass `max_instructions`.
[[noreturn]] void refuse_as_too_large();

}  // namespace weir::filter
