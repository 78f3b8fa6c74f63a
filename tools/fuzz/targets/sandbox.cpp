// What the sandbox makes never faults, and does just what the original does, for as long as that behaves well.
#include "vm/rewrite/sandbox.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <algorithm>
#include <set>

#include "tools/fuzz/generate/maps.hpp"
#include "tools/fuzz/generate/packets.hpp"
#include "tools/fuzz/oracle/runs.hpp"
#include "tools/fuzz/targets/specimen.hpp"
#include "vm/rewrite/guards.hpp"
#include "vm/rewrite/regions.hpp"
#include "vm/runtime/address_space.hpp"
#include "vm/runtime/environment.hpp"
#include "vm/runtime/interpreter.hpp"

namespace weir::fuzz {
namespace {

constexpr uint64_t sandbox_budget = 8 * fuzzed_analysis_budget;
constexpr unsigned runs_per_sandbox = 6;

/// The interpreter lets a program do more than a guard does. This notes where a run may have used that freedom.
class Conduct {
public:
    explicit Conduct(const Code& code) : code_(code) {}

    /// It moved a pointer out of all reach, so the sandbox owes it only safety.
    bool strays = false;

    void watch(Pc pc, const Registers& registers) {
        if (!seen_.insert(pc).second) loops_ = true;
        if (const auto* in = std::get_if<Alu>(&code_[pc]);
            in && in->src.reg && in->width == Width::w64 && (in->op == AluOp::add || in->op == AluOp::sub)) {
            const uint64_t a = registers[in->dst], b = registers[*in->src.reg];
            strays |= (is_address(a) && is_far(b) && (in->op == AluOp::add || !is_address(b))) ||
                      (is_address(b) && is_far(a) && in->op == AluOp::add);
        }
        const Helper* helper = helper_called(code_[pc]);
        reads_metadata_ |= helper && helper->number == BPF_FUNC_xdp_adjust_meta;
        const std::optional<Reference> reference = reference_at(code_, pc);
        if (!reference) return;
        const uint32_t region = AddressSpace::region_of(registers[reference->through] + reference->bytes.begin);
        if (region >= AddressSpace::first_stack_region && region < AddressSpace::first_stack_region + max_call_depth)
            on_stack_.insert(pc);
        reads_metadata_ |=
            region == AddressSpace::argument_region && (reference->bytes.begin == offsetof(xdp_md, data_meta) ||
                                                        reference->bytes.begin == offsetof(__sk_buff, data_meta));
    }

    /// Fuel runs out, a guard keeps to the frame that a function names, and metadata ends where the packet starts.
    bool excuses_stop_at(Pc pc) const {
        return loops_ || reads_metadata_ || on_stack_.contains(pc) || std::holds_alternative<CallHelper>(code_[pc]);
    }

private:
    static bool is_address(uint64_t word) { return AddressSpace::region_of(word + max_addend) - 1 < 64; }
    static bool is_far(uint64_t word) { return word + max_addend > 2 * uint64_t{max_addend}; }

    const Code& code_;
    std::set<Pc> seen_, on_stack_;
    bool loops_ = false;
    bool reads_metadata_ = false;
};

struct Effects {
    Outcome outcome;
    std::string seen;  ///< Its text, events, frame and own maps.
    std::optional<size_t> stop;
};

/// One packet, with maps that start as the seed says.
Effects effects_of(const Program& program, const Verified& guarded, const Ledger& ledger, uint32_t seed,
                   Conduct* conduct = nullptr) {
    Random random(seed);
    const RandomFrame input(random);
    Effects effects;
    const auto note = [&](Bytes bytes) { effects.seen += fmt::format("{:02x}\n", fmt::join(bytes, "")); };
    RunOptions options = options_for(guarded, random);
    for (const Helper& helper : all_helpers())  // The original may make calls that no guarded run reaches.
        if (helper.traits & Helper::needs_stack) options.supplied.try_emplace(std::string(helper.name));
    options.on_print = [&](std::string_view text) { note(bytes_of(text)); };
    options.on_event = [&](const MapSpec&, Bytes event) { note(event); };
    if (conduct) options.on_step = [&](size_t, Pc pc, const Registers& registers) { conduct->watch(pc, registers); };

    const std::shared_ptr<MapStore> maps = filled_maps(guarded.program(), random);
    Map& counters = *maps->at(ledger.index());
    std::fill_n(counters.values(), counters.spec().value_size, 0);
    Environment environment(*maps, std::move(options));
    environment.frame.attach(*program.hook);
    environment.frame.present(input.bytes.data(), input.bytes.size(), input.length);
    environment.frame.own();
    effects.outcome = interpret(std::get<Code>(decode(program.slots)), environment,
                                conduct ? max_fuzzed_steps : 16 * max_fuzzed_steps);

    note(environment.frame.bytes());
    for (MapIndex index = 0; index < ledger.index(); ++index)
        maps->at(index)->for_each([&](Bytes key, Bytes value) {
            note(key);
            note(value);
        });
    for (size_t stop = 0; stop < ledger.stops().size(); ++stop) {
        const auto count = load<uint64_t>(counters.values() + Ledger::offset_of_stop(stop));
        require(count <= (effects.stop ? 0 : 1), "one run is counted twice");
        if (count != 0) effects.stop = stop;
    }
    return effects;
}

void compare_with_original(const Program& original, const Verified& guarded, const Ledger& ledger, uint32_t seed) {
    const Effects ours = effects_of(guarded.program(), guarded, ledger, seed);
    if (ours.outcome.fault) throw Finding(fmt::format("with guards, {}", ours.outcome.fault->cause));
    require(!ours.stop || ours.outcome.result == original.hook->neutral_verdict, "a stop's verdict is not neutral");

    const Code code = std::get<Code>(decode(original.slots));
    Conduct conduct(code);
    const Effects theirs = effects_of(original, guarded, ledger, seed, &conduct);
    if (conduct.strays || theirs.outcome.steps >= max_fuzzed_steps) return;
    if (theirs.outcome.fault) return require(ours.stop.has_value(), "the original faults, and no stop is counted");
    if (ours.stop) {
        // The interpreter also lets a program touch a lock.
        const bool has_lock =
            std::ranges::any_of(*original.maps, [](const MapSpec& map) { return map.lock_offset.has_value(); });
        const Pc pc = ledger.stops()[*ours.stop].origin.instruction;
        return require(has_lock || conduct.excuses_stop_at(pc),
                       fmt::format("a sound run is stopped at instruction {}", pc));
    }
    require(ours.outcome.result == theirs.outcome.result && ours.seen == theirs.seen, "guards change what a run does");
}

bool run_sandbox(Bytes input) {
    const auto [program, seed] = Specimen::from(input);
    if (program.hook == &memory_hook || !has_real_maps(program)) return false;
    Ledger ledger(program.maps);
    Program guarded;
    try {
        guarded = sandbox(program, ledger, sandbox_budget);
    } catch (const Refusal&) {
        return false;
    }
    if (guarded.maps == program.maps) return false;
    const Judgement judgement = verify(guarded, {.analysis_budget = sandbox_budget});
    const auto* verified = std::get_if<Verified>(&judgement);
    require(verified != nullptr, "what the sandbox made does not verify");
    if (verified->facts().max_instructions > 16 * max_fuzzed_steps) return false;
    for (unsigned run = 0; run < runs_per_sandbox; ++run) compare_with_original(program, *verified, ledger, seed + run);
    return true;
}

/// A generated program, without some of its tests and masks.
Octets generate_careless(Random& random) {
    Specimen specimen = Specimen::from(specimen_form.generate(random));
    auto decoded = decode(specimen.program.slots);
    if (Code* code = std::get_if<Code>(&decoded)) {
        for (Instruction* first = code->data(); Instruction & instruction : *code) {
            const auto* alu = std::get_if<Alu>(&instruction);
            const bool is_check = std::holds_alternative<Branch>(instruction) || (alu && alu->op == AluOp::bit_and);
            if (is_check && random.percent(30)) instruction = Jump{static_cast<Pc>(&instruction - first + 1)};
        }
        specimen.program.slots = encode(*code);
    }
    return specimen.bytes();
}

Form careless_form() noexcept {
    Form form = specimen_form;
    form.generate = generate_careless;
    return form;
}

const Target sandbox_target("sandbox", run_sandbox, careless_form());

}  // namespace
}  // namespace weir::fuzz
