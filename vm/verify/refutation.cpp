#include "vm/verify/refutation.hpp"

#include <algorithm>
#include <array>

#include "vm/verify/analysis.hpp"

namespace weir {
namespace {

constexpr uint64_t sampling_budget = 100'000;

/// Lets only the first few paths go each way at a branch, so the work is in step with the size of the program.
class PathSampler final : public Overseer {
public:
    PathSampler(const Subject& subject, uint8_t paths)
        : graph_(subject.graph), paths_(paths), passed_(subject.code.size()) {}

    void restart() override {}

    void line_up(std::vector<State>& states) override {
        // Only a full set joins paths that the verifier might keep apart.
        if (states.size() == StateSet::max_apart)
            std::erase_if(states, [](const State& state) { return state.history.joined; });
        // A short path has usually given up on its packet, and would use up the branches that lead to the rest.
        std::ranges::sort(states, std::greater(), &State::cost);
    }

    bool run(Pc, State&, const std::function<void()>& step) override {
        step();
        return true;
    }

    bool assume(Pc pc, State&, bool taken, const std::function<bool()>& narrow) override {
        uint8_t& passed = passed_[pc][taken];
        if (passed == paths_ || !narrow()) return false;
        ++passed;
        return true;
    }

    bool allows_repeat(BlockId head, uint64_t) override {
        for (BlockId id = head; id <= graph_.blocks[head].loop_end; ++id) passed_[graph_.blocks[id].last] = {};
        return true;
    }

private:
    const FlowGraph& graph_;
    uint8_t paths_;
    std::vector<std::array<uint8_t, 2>> passed_;  ///< For each branch and outcome, in this round of its loop.
};

}  // namespace

bool has_failing_path(const Program& program, Actions verdicts) try {
    const auto [code, graph] = analysable(program);
    const Constraints constraints{.analysis_budget = sampling_budget, .verdicts = verdicts};
    const Subject subject{program, code, graph, constraints};
    uint64_t spent = 0;
    for (const uint8_t paths : {1, 2, 4, 8}) {
        PathSampler sampler(subject, paths);
        Search search{.keep_apart = std::vector<bool>(graph.blocks.size(), true), .spent = spent, .overseer = &sampler};
        analyse(subject, search);
        spent = search.spent;
    }
    return false;
} catch (const Unproven&) {
    return true;
} catch (const Refusal&) {
    return false;
}

}  // namespace weir
