// A pipeline gives what its stages give one after the other: the same verdicts, frames, events and maps.
#include "user/object/pipeline.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include "tools/fuzz/generate/packets.hpp"
#include "tools/fuzz/oracle/runs.hpp"
#include "tools/fuzz/targets/specimen.hpp"
#include "vm/base/error.hpp"
#include "vm/jit/instance.hpp"

namespace weir::fuzz {
namespace {

/// Whether it could be run apart and still see what it would in a pipeline. Only the frame and the maps can be carried
/// from one `Instance` to the next, and the context, the metadata and the random numbers cannot.
bool can_run_apart(const Verified& stage, bool is_last) {
    if (stage.facts().max_instructions > max_fuzzed_steps || stage.facts().tail_calls) return false;
    if (!has_real_maps(stage.program()) || std::ranges::any_of(*stage.program().maps, [](const MapSpec& map) {
            return map_kind(map.type)->element == MapKind::Element::map;
        }))
        return false;
    for (Pc pc = 0; pc < stage.code().size(); ++pc) {
        const Helper* helper = helper_called(stage.code()[pc]);
        const uint32_t traits = helper ? helper->traits : 0;
        const bool writes_context =
            std::holds_alternative<Store>(stage.code()[pc]) && stage.facts().at[pc].place.type == Type::context;
        const bool leaves_traces = writes_context || (helper && helper->number == BPF_FUNC_get_prandom_u32) ||
                                   traits & (Helper::moves_packet | Helper::changes_packet | Helper::steers_packet);
        // tc and cgroups read the tag and the protocol once, so a frame that is written to could be presented anew.
        const bool is_reread = stage.facts().changes_packet && stage.program().hook != &xdp_hook;
        if (traits & Helper::needs_stack || (!is_last && (leaves_traces || is_reread))) return false;
    }
    return true;
}

/// The specimen, with generated stages of its hook around it. Empty if it will not do.
std::vector<Verified> stages_around(const Specimen& specimen, Random& random) {
    constexpr int max_attempts = 8;
    const size_t count = 2 + random.below(2), own_place = random.below(count);
    std::vector<Verified> stages;
    for (int attempt = 0; stages.size() < count; ++attempt) {
        const bool is_own = stages.size() == own_place;
        const Hook& hook = *specimen.program.hook;
        const Style style = &hook == &socket_hook && random.percent(50) ? Style::filter : Style::stateful;
        Judgement judgement =
            verify(is_own ? specimen.program : random_program(random, hook, style), fuzzed_constraints());
        auto* stage = std::get_if<Verified>(&judgement);
        if (stage && can_run_apart(*stage, stages.size() + 1 == count))
            stages.push_back(std::move(*stage));
        else if (is_own || attempt >= max_attempts)
            return {};
    }
    return stages;
}

ProgramFile pipeline_of(std::span<const Verified> programs) {
    std::vector<Stage> stages;
    for (const Verified& program : programs)
        stages.push_back({{.name = fmt::format("stage{}", stages.size()),
                           .object = {.programs = {{.program = program.program()}}, .maps = program.program().maps}}});
    return link_pipeline(stages);
}

/// Programs that run in turn over shared maps, and a line for all that can be seen of that.
class Procession {
public:
    explicit Procession(std::span<const Verified> programs) {
        const auto shared = [&](const MapSpec& spec) -> std::shared_ptr<Map> {
            if (spec.is_global_data || !(map_kind(spec.type)->uses & (updates | queues))) return nullptr;
            for (const auto& earlier : maps_)
                if (auto map = lend(earlier, spec.name)) return map;
            return nullptr;
        };
        RunOptions options;
        options.on_print = [&](std::string_view text) { seen_ += fmt::format("printed {}\n", printable(text)); };
        options.on_event = [&](const MapSpec& map, Bytes event) { note(map.name, event); };
        for (const Verified& program : programs) {
            maps_.push_back(std::make_shared<MapStore>(program.program().maps, MapStore::default_memory_limit, shared));
            instances_.push_back(
                std::make_unique<Instance>(std::vector{program}, maps_.back(), EngineKind::interpreter, options));
        }
    }

    void run(Packet packet) {
        const Hook& hook = *instances_.front()->programs().front().program().hook;
        uint32_t verdict = UINT32_MAX;
        for (const auto& instance : instances_) {
            const Instance::Result result = instance->run(0, packet);
            verdict = &hook == &socket_hook ? std::min(verdict, result.verdict) : result.verdict;
            packet = {result.frame.data(), static_cast<uint32_t>(result.frame.size()), result.length};
            if (!passes_on(hook, verdict)) break;
        }
        const std::string_view frame(reinterpret_cast<const char*>(packet.data), packet.captured);
        seen_ += fmt::format("verdict {:#x}, frame {:#x}\n", verdict, std::hash<std::string_view>()(frame));
    }

    /// A pipeline's maps are in the order in which its stages first have them.
    std::string finish() {
        std::vector<std::string_view> names;
        for (const auto& maps : maps_) {
            for (MapIndex index = 0; const MapSpec& spec : maps->specs()) {
                Map& map = *maps->at(index++);
                if (!(map.kind().uses & (updates | queues)) || std::ranges::count(names, spec.name) > 0) continue;
                if (!spec.is_global_data) names.push_back(spec.name);
                map.for_each([&](Bytes key, Bytes value) { note("key", key), note("value", value); });
            }
        }
        return seen_;
    }

private:
    void note(std::string_view what, Bytes bytes) { seen_ += fmt::format("{} {:02x}\n", what, fmt::join(bytes, "")); }

    std::vector<std::shared_ptr<MapStore>> maps_;
    std::vector<std::unique_ptr<Instance>> instances_;
    std::string seen_;
};

/// A call takes stack, and so does a packet load, which as a helper's call also proves less of the packet.
bool may_not_fit(const Verified& stage) {
    return stage.facts().stack_bytes > stack_size - 32 ||
           std::ranges::any_of(stage.code(), [](const auto& in) { return std::holds_alternative<PacketLoad>(in); });
}

bool run_pipeline(Bytes input) {
    const Specimen specimen = Specimen::from(input);
    if (specimen.program.hook == &memory_hook) return false;
    Random random(specimen.seed);
    const std::vector<Verified> stages = stages_around(specimen, random);
    if (stages.empty()) return false;
    const ProgramFile file = pipeline_of(stages);
    const Judgement judgement = judge(file.object.programs.at(0));
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) {
        require(file.object.programs[0].refusal || std::ranges::any_of(stages, may_not_fit),
                "the stages are accepted, but in their pipeline " + refusal->cause);
        return false;
    }

    Procession linked({&std::get<Verified>(judgement), 1}), apart(stages);
    for (int count = 0; count < 8; ++count) {
        const RandomFrame frame(random);
        linked.run(frame.packet());
        apart.run(frame.packet());
    }
    const std::string ours = linked.finish(), theirs = apart.finish();
    require(ours == theirs, fmt::format("the pipeline gives\n{}but its stages give\n{}", ours, theirs));
    return true;
}

const Target pipeline_target("pipeline", run_pipeline, specimen_form);

}  // namespace
}  // namespace weir::fuzz
