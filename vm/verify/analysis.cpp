// No state is ever dropped: it is run, or joined into one that will be. So the order of the work affects only precision
// and speed, and running out of work proves that the program ends. A loop is followed round by round, with the paths
// of each round joined, and a call is followed into its function.

#include "vm/verify/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "vm/verify/step.hpp"

namespace weir {
namespace {

/// Of the values in the states that wait their turn. Each takes about 64 bytes.
constexpr size_t max_waiting_values = 4'000'000;
/// Copying or joining this many values takes about as long as one instruction does.
constexpr size_t values_per_step = 16;
/// As Linux counts a frame against `stack_size`.
constexpr uint32_t frame_granule = 32;

/// When to run a block: in its place, or, for another round of a loop, after the loop's last block.
struct Turn {
    BlockId after;
    BlockId lateness;  ///< 0 in its place. Otherwise the later the block, the less, so that inner loops go first.
    BlockId block;

    auto operator<=>(const Turn&) const = default;
};

class Analysis {
public:
    Analysis(const Program& program, const Code& code, const FlowGraph& graph, const Constraints& constraints)
        : program_(program), code_(code), graph_(graph), constraints_(constraints) {
        facts_.at.resize(code.size());
        facts_.frame_sizes.resize(graph.functions.size());
    }

    Facts run() {
        for (const State& end : run_function(initial_state()))
            facts_.max_instructions = std::max(facts_.max_instructions, end.cost);
        facts_.stack_bytes = deepest_stack();
        if (facts_.max_instructions > constraints_.max_instructions)
            reject(0, fmt::format("one packet can cost {} instructions, and the limit is {}", facts_.max_instructions,
                                  constraints_.max_instructions));
        return std::move(facts_);
    }

private:
    /// One call of one function.
    struct Work {
        std::map<Turn, StateSet> waiting;
        std::map<BlockId, StateSet> last_round;
        StateSet returned;
    };

    State initial_state() const {
        State state{{Frame{}}};
        const bool has_memory = program_.hook->argument == Hook::Argument::memory;
        state[r1] = Value::pointer(has_memory ? Type::memory : Type::context);
        if (has_memory) state[r2] = Value::of(Number::exactly(program_.memory_size));
        state[frame_pointer] = Value::pointer(Type::stack);
        return state;
    }

    std::vector<State> run_function(State entry) {
        Work work;
        const BlockId first = graph_.functions[entry.frames.back().function].entry;
        run_block(work, first, std::move(entry));
        while (!work.waiting.empty()) {
            auto next = work.waiting.extract(work.waiting.begin());
            if (next.key().lateness != 0) check_progress(work, next.key().block, next.mapped());
            waiting_values_ -= next.mapped().size();
            for (State& state : next.mapped().take()) run_block(work, next.key().block, std::move(state));
        }
        for (const auto& [head, states] : work.last_round) waiting_values_ -= states.size();
        return work.returned.take();
    }

    void run_block(Work& work, BlockId id, State state) {
        const Block& block = graph_.blocks[id];

        for (Pc pc = block.first; pc <= block.last; ++pc) {
            // A store searches and shifts the cells of a stack.
            const bool stores = std::holds_alternative<Store>(code_[pc]) || std::holds_alternative<Atomic>(code_[pc]);
            spend(pc, 1 + (stores ? state.size() / values_per_step : 0));
            std::visit(step(state, pc), code_[pc]);
            state.cost += !std::holds_alternative<Filler>(code_[pc]);
        }

        const Instruction& last = code_[block.last];
        if (const auto* branch = std::get_if<Branch>(&last)) {
            if (State taken = state; step(taken, block.last).assume(*branch, true))
                send(work, id, block.target, std::move(taken));
            if (step(state, block.last).assume(*branch, false)) send(work, id, block.next, std::move(state));
        } else if (const auto* call = std::get_if<CallLocal>(&last)) {
            for (State& returned : run_call(block.last, *call, std::move(state)))
                send(work, id, block.next, std::move(returned));
        } else if (std::holds_alternative<Exit>(last)) {
            leave_function(block.last, state);
            add(block.last, work.returned, std::move(state));
        } else {
            send(work, id, std::holds_alternative<Jump>(last) ? block.target : block.next, std::move(state));
        }
    }

    void send(Work& work, BlockId from, BlockId to, State state) {
        const Block& block = graph_.blocks[to];
        state.forget(~block.live);
        const Turn turn = to > from ? Turn{to, 0, to} : Turn{std::max(from, block.loop_end), no_block - to, to};
        StateSet& waiting = work.waiting[turn];
        waiting_values_ -= waiting.size();
        add(block.first, waiting, std::move(state));
        hold(block.first, waiting);
    }

    std::vector<State> run_call(Pc pc, const CallLocal& call, State state) {
        Frame callee{graph_.function_at(call.target)};
        if (std::ranges::count(state.frames, callee.function, &Frame::function) != 0)
            reject(pc, "it calls a function that is already running", "use a bounded loop in place of recursion");
        if (state.frames.size() == max_call_depth)
            reject(pc, fmt::format("calls nest more than {} deep", max_call_depth));
        calls_.emplace(state.frames.back().function, callee.function);

        for (const Reg reg : {r1, r2, r3, r4, r5}) callee.registers[reg] = state[reg];
        callee.registers[frame_pointer] = Value::pointer(Type::stack, state.frames.size());
        state.forget(argument_registers);
        state[r0] = {};
        state.frames.push_back(std::move(callee));
        return run_function(std::move(state));
    }

    void leave_function(Pc pc, State& state) const {
        const Value result = state[r0];
        state.frames.pop_back();
        if (state.frames.empty()) return;
        if (result.type == Type::stack && result.frame == state.frames.size())
            reject(pc, "it returns a pointer to its own stack, which is gone once it returns");
        state[r0] = result;
    }

    void check_progress(Work& work, BlockId head, const StateSet& states) {
        const Pc pc = graph_.blocks[head].first;
        StateSet& before = work.last_round[head];
        if (states.repeats(before))
            reject(pc, "the loop that starts here might never end, as nothing is known to change from round to round",
                   "count its rounds, and leave it at a fixed limit");
        waiting_values_ -= before.size();
        hold(pc, before = states);
    }

    uint32_t deepest_stack() const {
        // Each round finds the chains that are one call longer.
        const auto own = [&](size_t function) {
            return (std::max<uint32_t>(facts_.frame_sizes[function], 1) + frame_granule - 1) / frame_granule *
                   frame_granule;
        };
        std::vector<uint32_t> below(graph_.functions.size());
        for (unsigned round = 1; round < max_call_depth; ++round) {
            const std::vector<uint32_t> shorter = below;
            for (const auto& [caller, callee] : calls_)
                below[caller] = std::max(below[caller], own(callee) + shorter[callee]);
        }
        if (calls_.empty()) return facts_.frame_sizes[0];
        const uint32_t total = own(0) + below[0];
        if (total > stack_size)
            reject(0, fmt::format("a chain of calls needs {} bytes of stack, and the limit is {}", total, stack_size));
        return total;
    }

    void add(Pc pc, StateSet& set, State state) {
        spend(pc, (set.size() + state.size()) / values_per_step);
        set.add(std::move(state));
    }

    void hold(Pc pc, const StateSet& states) {
        waiting_values_ += states.size();
        if (waiting_values_ > max_waiting_values)
            reject(pc, "too many paths are open at once to keep track of", "let branches meet again sooner");
    }

    void spend(Pc pc, uint64_t steps) {
        spent_ += steps;
        if (spent_ > constraints_.analysis_budget)
            reject(pc, fmt::format("no proof that it ends was found in {} steps", constraints_.analysis_budget),
                   "give each loop a smaller fixed limit");
    }

    Step step(State& state, Pc pc) { return {program_, constraints_, facts_, state, pc}; }

    [[noreturn]] void reject(Pc pc, std::string cause, std::string remedy = {}) const {
        throw Refusal{program_.origin(pc), std::move(cause), std::move(remedy)};
    }

    const Program& program_;
    const Code& code_;
    const FlowGraph& graph_;
    const Constraints& constraints_;
    Facts facts_;
    std::set<std::pair<size_t, size_t>> calls_;  ///< Caller and callee.
    uint64_t spent_ = 0;
    size_t waiting_values_ = 0;
};

}  // namespace

Facts analyse(const Program& program, const Code& code, const FlowGraph& graph, const Constraints& constraints) {
    return Analysis(program, code, graph, constraints).run();
}

}  // namespace weir
