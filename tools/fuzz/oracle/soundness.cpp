#include "tools/fuzz/oracle/soundness.hpp"

#include <fmt/format.h>

#include "tools/fuzz/finding.hpp"
#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/packets.hpp"
#include "tools/fuzz/oracle/containment.hpp"
#include "tools/fuzz/oracle/runs.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::fuzz {
namespace {

constexpr unsigned runs_per_program = 6;

class WatchedRuns {
public:
    WatchedRuns(const Verified& program, const Constraints& constraints, const ProofRecord& proof, uint32_t seed)
        : program_(program),
          hook_(*program.program().hook),
          constraints_(constraints),
          proof_(proof),
          random_(seed),
          shadow_(program),
          maps_(filled_maps(program.program(), random_)),
          environment_(*maps_, watching_options()) {
        environment_.frame.attach(hook_);
    }

    void run_once() {
        const RandomFrame input(random_);
        Octets memory(program_.program().memory_size);
        fill_awkwardly(memory, random_);
        try {
            run_on(input.packet(), memory);
        } catch (const Finding& finding) {
            const Bytes bytes = memory.empty() ? input.bytes : memory;
            throw Finding(fmt::format("instruction {}: {}\non the {} bytes {:02x}", pc_, finding.what(), bytes.size(),
                                      fmt::join(bytes.first(std::min<size_t>(bytes.size(), 128)), "")));
        }
    }

private:
    RunOptions watching_options() {
        RunOptions options = options_for(program_, random_);
        options.on_step = [this](size_t, Pc pc, const Registers& registers) { watch(pc, registers); };
        return options;
    }

    void run_on(const Packet& packet, std::span<uint8_t> memory) {
        environment_.frame.present(packet.data, packet.captured, packet.length);
        if (program_.facts().changes_packet) environment_.frame.own();
        environment_.time_ns = awkward_number(random_);
        environment_.next_program.reset();
        shadow_.start();
        steps_ = 0;
        const Outcome outcome = interpret(program_.code(), environment_, max_fuzzed_steps, 0, memory);
        require(steps_ <= std::min(program_.facts().max_instructions, constraints_.max_instructions),
                "it costs more than its bound");
        if (outcome.fault) return require(steps_ >= max_fuzzed_steps, outcome.fault->cause);
        if (environment_.next_program) return require(program_.facts().tail_calls, "it makes an unforeseen tail call");
        const auto named =
            std::ranges::find(hook_.verdicts, static_cast<uint32_t>(outcome.result), &Hook::Verdict::value);
        const Action action = named == hook_.verdicts.end() ? hook_.unnamed_verdicts : named->action;
        require(outcome.result <= hook_.max_verdict && (constraints_.verdicts & action), "its verdict is not allowed");
    }

    void watch(Pc pc, const Registers& registers) {
        pc_ = pc;
        shadow_.arrive(pc, registers, *environment_.addresses);
        const Moment moment{shadow_, *environment_.addresses, environment_.frame.context, steps_++};
        check_facts(program_, pc, moment);
        check_states(moment);
        shadow_.run(program_.code()[pc]);
    }

    void check_states(const Moment& moment) {
        // The proof mostly goes in the order of the run, so the search starts after the last state that held.
        const std::span<const uint32_t> known = proof_.at(pc_);
        const size_t first = std::ranges::upper_bound(known, last_state_) - known.begin();
        for (size_t tried = 0; tried < known.size(); ++tried) {
            last_state_ = known[(first + tried) % known.size()];
            if (contains(proof_.state(last_state_), moment)) return;
        }
        std::string text = fmt::format("the machine is in none of the proof's {} states", known.size());
        for (const uint32_t index : known.first(std::min<size_t>(known.size(), 8)))
            text += "\n  " + objection(proof_.state(index), moment);
        throw Finding(text);
    }

    const Verified& program_;
    const Hook& hook_;
    const Constraints& constraints_;
    const ProofRecord& proof_;
    Random random_;
    Shadow shadow_;
    std::shared_ptr<MapStore> maps_;
    Environment environment_;
    Pc pc_ = 0;
    uint64_t steps_ = 0;
    uint32_t last_state_ = 0;
};

}  // namespace

void ProofRecord::restart() {
    count_ = 0;
    for (std::vector<uint32_t>& indexes : by_pc_) indexes.clear();
}

void ProofRecord::before(Pc pc, const State& state) {
    if (pc >= by_pc_.size()) by_pc_.resize(pc + 1);
    if (count_ == states_.size()) states_.emplace_back();
    states_[count_] = state;
    by_pc_[pc].push_back(count_++);
}

std::span<const uint32_t> ProofRecord::at(Pc pc) const {
    return pc < by_pc_.size() ? by_pc_[pc] : std::span<const uint32_t>();
}

void check_soundness(const Verified& program, const Constraints& constraints, const ProofRecord& proof, uint32_t seed) {
    if (!has_real_maps(program.program())) return;
    WatchedRuns runs(program, constraints, proof, seed);
    for (unsigned run = 0; run < runs_per_program; ++run) runs.run_once();
}

}  // namespace weir::fuzz
