// Without an overseer, no state is ever dropped: it is run, or joined into one that will be. So the order of the work
// affects only precision and speed, and running out of work proves that the program ends. A loop is followed round by
// round, with the paths of each round joined, and a call is followed into its function.

#include "vm/verify/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "vm/verify/arithmetic.hpp"
#include "vm/verify/call_chain.hpp"
#include "vm/verify/observer.hpp"

namespace weir {
namespace {

/// Of the values in the states that wait their turn, or wait to return. Each takes about 80 bytes.
constexpr size_t max_waiting_values = 4'000'000;
/// Costs stop growing here, so that no nest of loops can wrap them round.
constexpr uint64_t max_cost = uint64_t{1} << 40;
/// Each summed loop is a recursion of the analysis.
constexpr size_t max_summed_depth = 16;

uint64_t cost_after(uint64_t cost, uint64_t rounds, uint64_t round_cost) {
    const bool is_small = rounds == 0 || round_cost <= max_cost / rounds;
    return is_small ? std::min(cost + rounds * round_cost, max_cost) : max_cost;
}

/// When to run a block: in its place, or, for another round of a loop, after the loop's last block.
struct Turn {
    BlockId after;
    BlockId lateness;  ///< 0 in its place. Otherwise the later the block, the less, so that inner loops go first.
    BlockId block;

    auto operator<=>(const Turn&) const = default;
};

/// Before ISA v3, clang extends 32 bits with a pair of shifts. If that changes nothing: the register, and the tie to
/// give back to it afterwards.
std::optional<std::pair<Reg, Tie>> needless_extension(const Instruction& first, const Instruction& second,
                                                      const State& state) {
    const auto *up = std::get_if<Alu>(&first), *down = std::get_if<Alu>(&second);
    if (!up || !down || up->op != AluOp::lsh || up->dst != down->dst) return std::nullopt;
    for (const Alu* shift : {up, down})
        if (shift->width != Width::w64 || shift->src != Operand(32)) return std::nullopt;
    const Value& value = state[up->dst];
    const bool fits =
        (down->op == AluOp::rsh && value.number.range.high <= UINT32_MAX) ||
        (down->op == AluOp::arsh && signed_low(value.number) >= INT32_MIN && signed_high(value.number) <= INT32_MAX);
    return fits ? std::optional(std::pair{up->dst, value.tie}) : std::nullopt;
}

class Analysis {
public:
    Analysis(const Subject& subject, Search& search)
        : subject_(subject), graph_(subject.graph), observer_(subject.constraints.observer), search_(search) {
        facts_.at.resize(subject.code.size());
        facts_.frame_sizes.resize(graph_.functions.size());
        search_.running.clear();
        if (observer_) observer_->restart();
        if (search_.overseer) search_.overseer->restart();
    }

    Facts run() {
        for (const State& end : run_function(initial_state()))
            facts_.max_instructions = std::max(facts_.max_instructions, end.cost);
        facts_.stack_bytes = deepest_stack(facts_.frame_sizes, calls_);
        if (facts_.stack_bytes > stack_size)
            refuse(0, fmt::format("a chain of calls needs {} bytes of stack, and the limit is {}", facts_.stack_bytes,
                                  stack_size));
        if (const uint64_t limit = std::min(subject_.constraints.max_instructions, max_cost - 1);
            facts_.max_instructions > limit)
            refuse(0, fmt::format("one packet can cost {} instructions, and the limit is {}", facts_.max_instructions,
                                  limit));
        return std::move(facts_);
    }

private:
    /// One call of one function.
    struct Work {
        std::map<Turn, StateSet> waiting;
        std::map<BlockId, uint64_t> rounds;
        std::map<BlockId, StateSet> earlier_round;
        std::map<BlockId, StateSet> returned;  ///< By exit, so that the caller can keep them apart.
    };

    State initial_state() const {
        State state{{CallFrame{}}};
        const bool has_memory = subject_.program.hook->argument == Hook::Argument::memory;
        state[r1] = Value::pointer(has_memory ? Type::memory : Type::context);
        if (has_memory) state[r2] = Value::of(Number::exactly(subject_.program.memory_size));
        state[frame_pointer] = Value::pointer(Type::stack);
        return state;
    }

    std::vector<State> run_function(State entry) {
        Work work;
        const BlockId first = graph_.functions[entry.frames.back().function].entry;
        search_.running.push_back(first);
        enter_block(work, first, std::move(entry));
        run_waiting(work, 0, no_block);
        search_.running.pop_back();
        std::vector<State> results;
        for (auto& [exit, states] : work.returned) {
            waiting_values_ -= states.size();
            std::ranges::move(states.take(), std::back_inserter(results));
        }
        return results;
    }

    /// For as long as the next turn is that of a block from `first` to `last`.
    void run_waiting(Work& work, BlockId first, BlockId last) {
        while (!work.waiting.empty()) {
            const Turn turn = work.waiting.begin()->first;
            if (turn.block < first || turn.block > last) break;
            StateSet states = std::move(work.waiting.extract(work.waiting.begin()).mapped());
            if (turn.lateness != 0 && !search_.overseer) check_progress(work, turn.block, states);
            waiting_values_ -= states.size();
            if (search_.overseer && !is_allowed(work, turn)) continue;
            std::vector<State> line = states.take();
            if (search_.overseer) search_.overseer->line_up(line);
            for (State& state : line) enter_block(work, turn.block, std::move(state));
        }
        for (const auto& [head, states] : work.earlier_round) waiting_values_ -= states.size();
    }

    /// The loops after a block count their rounds afresh.
    bool is_allowed(Work& work, const Turn& turn) const {
        work.rounds.erase(work.rounds.lower_bound(turn.block + (turn.lateness != 0)), work.rounds.end());
        return turn.lateness == 0 || search_.overseer->allows_repeat(turn.block, ++work.rounds[turn.block]);
    }

    void enter_block(Work& work, BlockId id, State&& state) {
        if (is_summed(graph_.blocks[id].first) && !calls_back(subject_.code[graph_.blocks[id].first]))
            return run_summed_loop(work, id, state);
        run_block(work, id, std::move(state));
    }

    bool is_summed(Pc pc) const { return search_.guide && search_.guide->sums_up(pc); }

    /// Runs one round, from a state that holds before every round.
    void run_summed_loop(Work& outer, BlockId head, const State& entry) {
        const Block& block = graph_.blocks[head];
        std::vector<std::pair<BlockId, State>> leaving;
        const Induction induction = sum_up(block.first, entry, true, [&](State state) {
            Work work;
            run_block(work, head, std::move(state));
            run_waiting(work, head + 1, block.loop_end);
            std::vector<State> again;
            leaving.clear();
            for (auto& [turn, states] : work.waiting) {
                waiting_values_ -= states.size();
                for (State& next : states.take()) {
                    if (turn.block == head)
                        again.push_back(std::move(next));
                    else
                        leaving.emplace_back(turn.block, std::move(next));
                }
            }
            if (!work.returned.empty()) refuse(block.first, "its certificate sums up what is not a loop");
            return again;
        });
        for (auto& [to, state] : leaving) {
            state.marks.pop_back();
            state.cost = cost_after(entry.cost + state.cost, induction.repeats, induction.round_cost);
            send(outer, std::max(head, block.loop_end), to, std::move(state));
        }
    }

    Induction sum_up(Pc pc, const State& entry, bool needs_counter, const Round& round) {
        if (entry.marks.size() == max_summed_depth) refuse(pc, "its certificate nests too many loops");
        const std::optional<Invariant> invariant = search_.guide->invariant_for(entry, needs_counter, round);
        if (invariant) spend(pc, invariant->changes.size() + entry.size() / 4);
        std::optional<Induction> induction = invariant ? induce(*invariant, entry, round) : std::nullopt;
        if (!induction) refuse(pc, "its certificate does not hold for this loop", "certify the program again");
        return *std::move(induction);
    }

    void run_block(Work& work, BlockId id, State&& state) {
        const Block& block = graph_.blocks[search_.running.back() = id];
        std::optional<std::pair<Reg, Tie>> extension;
        for (Pc pc = block.first; pc <= block.last; ++pc) {
            const Instruction& instruction = subject_.code[pc];
            const auto finishes = std::exchange(extension, std::nullopt);
            const bool in_registers =
                std::holds_alternative<Alu>(instruction) || std::holds_alternative<Load>(instruction);
            spend(pc, 1 + (in_registers ? 0 : state.size() / values_per_step));
            if (pc < block.last) extension = needless_extension(instruction, subject_.code[pc + 1], state);
            if (observer_) observer_->before(pc, state);
            Step current = step(state, pc);
            if (!search_.overseer)
                std::visit(current, instruction);
            else if (!search_.overseer->run(pc, state, [&] { std::visit(current, instruction); }))
                return;
            spend(pc, current.effort());
            if (finishes) state[finishes->first].tie = finishes->second;
            state.cost += !std::holds_alternative<Filler>(instruction) && !subject_.is_free(pc);
            if (std::optional<State>& success = current.on_success()) {
                ++success->cost;
                send(work, id, block.next, *std::move(success));
            }
        }

        const Instruction& last = subject_.code[block.last];
        if (const auto* branch = std::get_if<Branch>(&last)) {
            run_branch(work, id, *branch, std::move(state));
        } else if (std::holds_alternative<Exit>(last)) {
            leave_function(block.last, state);
            add_waiting(block.last, work.returned[id], std::move(state), {search_.keep_apart[id]});
        } else if (const auto* call = std::get_if<CallLocal>(&last); call || calls_back(last)) {
            for (State& returned : call ? run_call(block.last, graph_.function_at(call->target), std::move(state))
                                        : run_callbacks(block.last, std::move(state)))
                send(work, id, block.next, std::move(returned));
        } else {
            send(work, id, std::holds_alternative<Jump>(last) ? block.target : block.next, std::move(state));
        }
    }

    void run_branch(Work& work, BlockId id, const Branch& branch, State&& untaken) {
        const Block& block = graph_.blocks[id];
        State taken = untaken;
        const auto assume = [&](State& state, bool outcome) {
            Step current = step(state, block.last);
            const auto narrow = [&] { return current.assume(branch, outcome); };
            const bool possible =
                search_.overseer ? search_.overseer->assume(block.last, state, outcome, narrow) : narrow();
            (outcome ? facts_.at[block.last].jumps : facts_.at[block.last].falls_through) |= possible;
            spend(block.last, current.effort());
            return possible;
        };
        const bool jumps = assume(taken, true), falls_through = assume(untaken, false);
        if (jumps && falls_through) {
            for (State* state : {&taken, &untaken}) {
                auto& turns = state->history.turns;
                std::shift_right(turns.begin(), turns.end(), 1);
                turns.front() = {block.last, state == &taken};
            }
        }
        if (jumps) send(work, id, block.target, std::move(taken));
        if (falls_through) send(work, id, block.next, std::move(untaken));
    }

    void send(Work& work, BlockId from, BlockId to, State&& state) {
        const Block& block = graph_.blocks[to];
        state.forget(~block.live);
        const Turn turn = to > from ? Turn{to, 0, to} : Turn{std::max(from, block.loop_end), no_block - to, to};
        add_waiting(block.first, work.waiting[turn], std::move(state),
                    {search_.keep_apart[to], block.live_slots, block.tested});
    }

    std::vector<State> run_call(Pc pc, size_t function, State state) {
        if (std::ranges::count(state.frames, function, &CallFrame::function) != 0)
            step(state, pc).reject("it calls a function that is already running",
                                   "use a bounded loop in place of recursion");
        if (state.frames.size() == max_call_depth)
            step(state, pc).reject(fmt::format("calls nest more than {} deep", max_call_depth));
        calls_.emplace(state.frames.back().function, function);

        CallFrame callee{function};
        for (const Reg reg : {r1, r2, r3, r4, r5}) callee.registers[reg] = state[reg];
        callee.registers[frame_pointer] = Value::pointer(Type::stack, state.frames.size());
        state.forget(argument_registers);
        state[r0] = {};
        state.frames.push_back(std::move(callee));
        return run_function(std::move(state));
    }

    /// `bpf_loop` can run millions of rounds, so this finds states that hold before and after any number of them.
    std::vector<State> run_callbacks(Pc pc, State state) {
        const uint64_t rounds =
            std::min<uint64_t>(arithmetic::truncate(state[r1].number, 32).range.high, max_loop_rounds);
        const Value index = Value::of(between<uint64_t>(0, std::max<uint64_t>(rounds, 1) - 1));
        const size_t callback = state[r2].subject;
        Value data = state[r3];
        data.tie = {};  // Joins renumber the groups.
        const uint64_t cost_before = std::exchange(state.cost, 0);
        state.forget(argument_registers);
        state[r0] = {};

        const Round round = [&](State before) {
            before[r1] = index;
            before[r2] = data;
            std::vector<State> results = run_call(pc, callback, std::move(before));
            for (State& after : results) {
                if (!after[r0].is_number())
                    step(after, pc).reject("its callback returns " + describe(after[r0]),
                                           "return 0 to go on, or 1 to stop");
                after[r0] = {};
            }
            return results;
        };
        uint64_t round_cost = 0;
        std::vector<State> results;
        if (is_summed(pc)) {
            Induction induction = sum_up(pc, state, false, round);
            round_cost = induction.round_cost;
            results.push_back(std::move(induction.start));
        } else {
            results = fixed_point(pc, std::move(state), round, round_cost);
        }
        for (State& result : results) {
            result[r0] = Value::of({});
            result.cost = cost_after(cost_before, rounds, round_cost);
        }
        return results;
    }

    std::vector<State> fixed_point(Pc pc, State entry, const Round& round, uint64_t& round_cost) {
        StateSet between_rounds;
        add(pc, between_rounds, State(entry), {});
        hold(pc, entry.size());
        for (std::vector<State> work{std::move(entry)}; !work.empty();) {
            State before = std::move(work.back());
            work.pop_back();
            waiting_values_ -= before.size();
            for (State& after : round(std::move(before))) {
                round_cost = std::max(round_cost, std::exchange(after.cost, 0));
                if (const State* grown = absorb(pc, between_rounds, after)) hold(pc, work.emplace_back(*grown).size());
            }
        }
        return between_rounds.take();
    }

    /// Returns the state that now holds `state`, unless one already did.
    const State* absorb(Pc pc, StateSet& set, const State& state) {
        spend(pc, (set.size() + state.size()) / values_per_step);
        if (State* known = set.alike(state, {})) {
            const State old = *known;
            known->widen(state);
            return known->knows_the_same(old) ? nullptr : known;
        }
        if (set.states().size() == StateSet::max_apart)
            refuse(pc, "its callback leaves too many different kinds of value behind");
        add(pc, set, State(state), {});
        return &set.states().back();
    }

    void leave_function(Pc pc, State& state) {
        const Value result = state[r0];
        if (state.frames.size() > 1 && state.debts.lock != 0)
            step(state, pc).reject("it returns while it holds a lock", "call bpf_spin_unlock first");
        if (result.type == Type::stack && result.subject + 1 == state.frames.size())
            step(state, pc).reject("it returns a pointer to its own stack, which is gone once it returns");
        state.frames.pop_back();
        if (!state.frames.empty()) state[r0] = result;
    }

    /// Looks at two rounds in a row now and then, to give up early on a loop that is going nowhere.
    void check_progress(Work& work, BlockId head, const StateSet& states) {
        const Pc pc = graph_.blocks[head].first;
        const uint64_t round = ++work.rounds[head];
        if (round < 64 || (!std::has_single_bit(round) && !std::has_single_bit(round - 1))) return;
        StateSet canonical;
        for (State state : states.states()) {
            state.join(State(state));
            add(pc, canonical, std::move(state), {true});
        }
        StateSet& earlier = work.earlier_round[head];
        if (std::ranges::equal(canonical.states(), earlier.states(), &State::knows_the_same)) {
            State state = states.states().front();
            step(state, pc).reject(
                "the loop that starts here might never end, as nothing is known to change from round to round",
                "count its rounds, and leave it at a fixed limit");
        }
        waiting_values_ -= earlier.size();
        earlier = std::has_single_bit(round) ? std::move(canonical) : StateSet{};
        hold(pc, earlier.size());
    }

    void add(Pc pc, StateSet& set, State&& state, const StateSet::Rule& rule) {
        spend(pc, (set.size() + state.size()) / values_per_step);
        if (!set.add(std::move(state), rule))
            refuse(pc, "too many paths hold different records, sockets or locks here");
    }

    void add_waiting(Pc pc, StateSet& set, State&& state, const StateSet::Rule& rule) {
        waiting_values_ -= set.size();
        add(pc, set, std::move(state), rule);
        hold(pc, set.size());
    }

    void hold(Pc pc, size_t values) {
        waiting_values_ += values;
        if (waiting_values_ > max_waiting_values)
            refuse(pc, "too many paths are open at once to keep track of", "let branches meet again sooner");
    }

    void spend(Pc pc, uint64_t steps) {
        search_.spent += steps;
        if (const uint64_t budget = subject_.constraints.analysis_budget; search_.spent > budget)
            refuse(pc, fmt::format("no proof that it ends was found in {} steps", budget),
                   "give each loop a smaller fixed limit, or use bpf_loop");
    }

    Step step(State& state, Pc pc) { return {subject_, facts_, state, pc}; }

    [[noreturn]] void refuse(Pc pc, std::string cause, std::string remedy = {}) const {
        throw Refusal{subject_.program.origin(pc), std::move(cause), std::move(remedy)};
    }

    const Subject& subject_;
    const FlowGraph& graph_;
    Observer* observer_;
    Search& search_;
    Facts facts_;
    Calls calls_;
    size_t waiting_values_ = 0;
};

}  // namespace

Facts analyse(const Subject& subject, Search& search) { return Analysis(subject, search).run(); }

}  // namespace weir
