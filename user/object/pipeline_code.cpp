#include "user/object/pipeline_code.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <map>

#include "vm/base/error.hpp"
#include "vm/base/scanner.hpp"
#include "vm/isa/assembly.hpp"
#include "vm/program/helper.hpp"

namespace weir {

bool passes_on(const Hook& hook, uint32_t verdict) {
    if (hook.bit == at_cgroup) return verdict & 1;  // The other bit signals congestion.
    for (const Hook::Verdict& named : hook.verdicts)
        if (named.value == verdict) return named.action == observes;
    return hook.unnamed_verdicts == observes;
}

namespace object {
namespace {

/// `passes_on`, as code that goes to the label if r0 does and otherwise ends the run.
std::string code_to_pass_on(const Hook& hook, const std::string& label) {
    if (hook.bit == at_cgroup) return fmt::format("jset32 r0, 1, {}; exit\n", label);
    if (hook.unnamed_verdicts != observes) return fmt::format("jeq32 r0, {}, {}; exit\n", hook.neutral_verdict, label);
    std::string code;
    for (const Hook::Verdict& named : hook.verdicts)
        if (named.action != observes)
            code += fmt::format("jne32 r0, {0}, {1}_not{0}; exit; {1}_not{0}:\n", named.value, label);
    return code;
}

/// Calls stand in for the stages by their numbers. Each stage ends the run at an exit of its own, which keeps what one
/// knows of a secret from tainting another's verdict. A socket filter keeps the least that any stage would.
Code calling_code(const Hook& hook, size_t stages) {
    const bool keeps_least = hook.bit == at_socket;
    std::string text = keeps_least ? "mov r6, r1; mov32 r7, -1\n" : "mov r6, r1\n";
    for (size_t stage = 0; stage < stages; ++stage) {
        text += fmt::format("stage{0}: {1}call local stage{0}\n", stage, stage > 0 ? "mov r1, r6; " : "");
        if (keeps_least) text += fmt::format("jge32 r0, r7, kept{0}; mov32 r7, r0; kept{0}:\n", stage);
        if (stage + 1 < stages) text += code_to_pass_on(hook, fmt::format("stage{}", stage + 1));
    }
    return assemble(text + (keeps_least ? "mov32 r0, r7; exit" : "exit")).code;
}

/// A function that does for a called stage what a packet load would. It takes the context and the offset, and gives
/// -1 if the bytes are not all there.
Code loading_code(uint8_t size) {
    Code code =
        assemble(fmt::format("mov r3, r10; add r3, -8; mov r4, {}; call {}; jeq r0, 0, loaded; mov r0, -1; exit\n"
                             "loaded:\nexit",
                             size, +BPF_FUNC_skb_load_bytes))
            .code;
    code.back() = Load{size, r0, {frame_pointer, -8}};
    if (size > 1) code.emplace_back(ByteSwap{ByteSwap::Order::big, size, r0});
    code.emplace_back(Exit{});
    return code;
}

class Chainer {
public:
    explicit Chainer(std::span<const StageCode> stages) : stages_(stages), hook_(*stages.front().entry.program.hook) {}

    Object::Entry run() {
        code_ = calling_code(hook_, stages_.size());
        origins_.resize(code_.size());
        const Pc calling_size = code_.size();
        std::vector<Pc> starts;
        for (const StageCode& stage : stages_) {
            starts.push_back(code_.size());
            append(stage);
        }
        // What follows a call is about that stage's verdict, so it is credited to that stage's first line.
        for (Pc pc = 0, next = 0, current = starts[0]; pc < calling_size; ++pc) {
            if (auto* call = std::get_if<CallLocal>(&code_[pc])) current = call->target = starts[next++];
            origins_[pc] = origins_[current];
        }
        return finish();
    }

private:
    Object::Entry finish() {
        for (Pc pc = 0; pc < origins_.size(); ++pc) origins_[pc].instruction = pc;
        const Object::Entry& first = stages_.front().entry;
        return {.section = first.section,
                .program = {.name = first.program.name,
                            .hook = &hook_,
                            .slots = encode(code_),
                            .origins = std::move(origins_),
                            .sources = std::make_shared<const std::vector<SourceLine>>(std::move(sources_))},
                .refusal = std::move(refusal_),
                .functions = std::move(functions_)};
    }

    /// A stage that cannot be linked leaves only an exit, to which its refusal points.
    void append(const StageCode& stage) {
        const Pc start = code_.size();
        take_sources(stage);
        try {
            if (stage.entry.refusal) throw Refusal(*stage.entry.refusal);
            append_code(stage, well_formed(stage.entry.program, decode(stage.entry.program.slots)));
        } catch (Refusal& refusal) {
            code_.resize(start, Exit{});
            origins_.resize(start);
            refusal.origin = translated(refusal.origin);
            refusal.origin.instruction = start;
            for (Refusal::Note& note : refusal.notes)
                if (note.origin) note.origin = translated(*note.origin);
            add(Exit{}, refusal.origin);
            if (!refusal_) refusal_ = std::move(refusal);
        }
    }

    void append_code(const StageCode& stage, const Code& own) {
        const Program& program = stage.entry.program;
        // This also shows that no jump leaves its function, and that the last does not run on into the next stage.
        const FlowGraph graph = well_formed(program, flow_graph(own));
        std::vector<Pc> places;
        std::map<uint8_t, std::vector<Pc>> load_calls;  // By size.
        for (Pc pc = 0; pc < own.size(); ++pc) {
            places.push_back(code_.size());
            const auto* load = std::get_if<PacketLoad>(&own[pc]);
            if (load && hook_.has_packet_loads && graph.function_at(pc) == 0)
                load_calls[load->size].push_back(add_load_call(*load, translated(program.origin(pc))));
            else
                add(own[pc], translated(program.origin(pc)));
        }
        for (Pc pc = 0; pc < own.size(); ++pc) relocate(stage, pc, places);
        for (const auto& [size, calls] : load_calls) add_load_function(size, calls);
        for (const auto [first, type] : stage.entry.functions)
            functions_.push_back({places[first], stage.numbers.type(type)});
    }

    void relocate(const StageCode& stage, Pc pc, std::span<const Pc> places) {
        using Source = LoadImmediate::Source;
        const auto refuse = [&](std::string cause, std::string remedy, Refusal::Kind kind) {
            throw Refusal{stage.entry.program.origin(pc), std::move(cause), std::move(remedy), kind};
        };
        Instruction& instruction = code_[places[pc]];
        if (const Helper* helper = helper_called(instruction); helper && helper->number == BPF_FUNC_tail_call)
            refuse("a stage makes a tail call, which would never come back to the pipeline",
                   "make the program that it calls a stage", Refusal::Kind::unsupported);
        if (Pc* target = target_of(instruction)) {
            *target = places[*target];
            const auto* jump = std::get_if<Jump>(&instruction);
            const bool is_far = std::holds_alternative<CallLocal>(instruction) || (jump && jump->far);
            if (!is_far && !in_reach(places[pc], *target))
                refuse("in a pipeline, this jump is over 32,767 instructions long", "make the stage smaller",
                       Refusal::Kind::unsupported);
        }
        auto* load = std::get_if<LoadImmediate>(&instruction);
        if (load && load->source == Source::code) load->value = Pc{places[callback_of(*load, pc)] - places[pc] - 1};
        if (!load || (load->source != Source::map_index && load->source != Source::map_index_value)) return;
        const auto map = static_cast<MapIndex>(load->value);
        if (map >= stage.numbers.maps.size()) refuse(fmt::format("there is no map {}", map), "", {});
        load->value = load->value - map + stage.numbers.maps[map];
    }

    /// Returns the place of the call. A short packet ends the stage with 0, as the load would have ended its program.
    Pc add_load_call(const PacketLoad& load, const Origin& origin) {
        add(Alu{AluOp::mov, Width::w32, r2, load.index ? Operand(*load.index) : load.offset}, origin);
        if (load.index && load.offset != 0) add(Alu{AluOp::add, Width::w32, r2, load.offset}, origin);
        add(Alu{AluOp::mov, Width::w64, r1, r6}, origin);
        const Pc call = code_.size();
        add(CallLocal{}, origin);
        add(Branch{Condition::sge, Width::w64, r0, 0, call + 4}, origin);
        add(Alu{AluOp::mov, Width::w64, r0, 0}, origin);
        add(Exit{}, origin);
        return call;
    }

    void add_load_function(uint8_t size, std::span<const Pc> calls) {
        const Pc start = code_.size();
        for (const Pc call : calls) code_[call] = CallLocal{start};
        for (Instruction& instruction : loading_code(size)) {
            if (Pc* target = target_of(instruction)) *target += start;
            add(instruction, translated({}));  // It serves many lines, so it belongs to the file as a whole.
        }
    }

    void add(const Instruction& instruction, const Origin& origin) {
        code_.push_back(instruction);
        origins_.push_back(origin);
    }

    /// A listing's lines become source lines too, after one that stands for the file as a whole.
    void take_sources(const StageCode& stage) {
        whole_file_ = sources_.size();
        sources_.push_back({printable(stage.file.name)});
        if (const auto& own = stage.entry.program.sources) sources_.insert(sources_.end(), own->begin(), own->end());
        for (std::string_view text = stage.file.text; !text.empty();)
            sources_.push_back({sources_[whole_file_].file, printable(line_of(take_line(text), 1))});
    }

    Origin translated(Origin origin) const {
        const size_t source = whole_file_ + (origin.source ? *origin.source + 1 : origin.line);
        origin.source = source < sources_.size() ? source : whole_file_;
        return origin;
    }

    std::span<const StageCode> stages_;
    const Hook& hook_;
    Code code_;
    std::vector<Origin> origins_;
    std::vector<SourceLine> sources_;
    size_t whole_file_ = 0;  ///< In `sources_`, of the stage that is being added.
    std::vector<Object::FunctionType> functions_;
    std::optional<Refusal> refusal_;
};

}  // namespace

Object::Entry chain(std::span<const StageCode> stages) { return Chainer(stages).run(); }

}  // namespace object
}  // namespace weir
