#include "user/object/pipeline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "user/object/global_data.hpp"
#include "user/object/pipeline_code.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using Candidates = std::vector<const Object::Entry*>;

/// Each program of the first stage gets its own copy of the others.
constexpr size_t max_pipeline_slots = 4 << 20;

Candidates candidates_of(const Stage& stage, uint8_t hooks) {
    Candidates found;
    if (stage.program) found.push_back(&stage.file.program_named(*stage.program));
    if (!stage.program)
        for (const Object::Entry& entry : stage.file.object.programs) found.push_back(&entry);
    std::erase_if(found,
                  [&](const auto* entry) { return !entry->program.hook || !(entry->program.hook->bit & hooks); });
    return found;
}

/// The hooks that every stage has a program for.
uint8_t common_hooks(std::span<const Stage> stages) {
    uint8_t hooks = at_packet_hooks;
    for (const Stage& stage : stages) {
        std::vector<std::string_view> names;
        for (const Hook* hook : packet_hooks)
            if (hook->bit & hooks) names.push_back(hook->name);
        const Candidates candidates = candidates_of(stage, std::exchange(hooks, 0));
        for (const Object::Entry* entry : candidates) hooks |= entry->program.hook->bit;
        if (hooks == 0)
            throw Error(stage.file.name,
                        fmt::format("{} for the {} hook", stage.program ? *stage.program + " is not" : "has no program",
                                    fmt::join(names, " or ")),
                        "a pipeline's stages all run at one hook");
    }
    return hooks;
}

const Object::Entry& only_candidate(const Stage& stage, const Hook& hook) {
    const Candidates candidates = candidates_of(stage, hook.bit);
    if (candidates.size() == 1) return *candidates.front();
    std::vector<std::string_view> names;
    for (const Object::Entry* entry : candidates) names.push_back(entry->program.name);
    throw Error(stage.file.name, fmt::format("holds several programs: {}", fmt::join(names, ", ")),
                fmt::format("choose one, as in {}:{}", stage.file.name, names.front()));
}

Object::Entry pipeline_from(const Object::Entry& first, std::span<const Stage> stages,
                            std::span<const object::Renumbering> numbers) {
    std::vector<object::StageCode> parts;
    for (size_t i = 0; i < stages.size(); ++i)
        parts.push_back({stages[i].file, i == 0 ? first : only_candidate(stages[i], *first.program.hook), numbers[i]});
    Object::Entry whole = object::chain(parts);
    const auto takes_fragments = [](const auto& part) { return part.entry.section.starts_with("xdp.frags"); };
    if (takes_fragments(parts.front()) && !std::ranges::all_of(parts, takes_fragments)) whole.section = "xdp";
    return whole;
}

/// Linux lends some helpers only under the GPL, and no stage may borrow that from another.
std::string strictest_licence(std::span<const Stage> stages) {
    constexpr std::string_view compatible[] = {"Dual BSD/GPL", "GPL",         "GPL v2", "GPL and additional rights",
                                               "Dual MIT/GPL", "Dual MPL/GPL"};
    std::string licence(compatible[0]);
    for (const Stage& stage : stages) {
        if (!stage.file.is_elf || stage.file.object.licence == compatible[0]) continue;
        licence = stage.file.object.licence;
        if (std::ranges::count(compatible, licence) == 0) break;
    }
    return licence;
}

}  // namespace

Stage Stage::read(const std::string& name, const ObjectOptions& options) {
    const size_t colon = name.rfind(':');
    std::error_code missing;
    const bool names_program = colon != name.npos && !std::filesystem::exists(name, missing);
    Input input(names_program ? name.substr(0, colon) : name);
    return {read_program_file(input, options), names_program ? std::optional(name.substr(colon + 1)) : std::nullopt};
}

ProgramFile link_pipeline(std::span<const Stage> stages) {
    ProgramFile whole{.is_elf = true, .object = {.licence = strictest_licence(stages)}};
    for (const Stage& stage : stages) {
        whole.name += (whole.name.empty() ? "" : " | ") + stage.file.name;
        if (stage.file.filter) whole.filter = stage.file.filter;
    }
    const Candidates firsts = candidates_of(stages.front(), common_hooks(stages));
    const std::vector<object::Renumbering> numbers = object::merge_maps(stages, whole.object, whole.name);
    for (size_t size = 0; const Object::Entry* first : firsts) {
        Program& program = whole.object.programs.emplace_back(pipeline_from(*first, stages, numbers)).program;
        program.maps = whole.object.maps;
        size += program.slots.size() + program.sources->size();
        if (size > max_pipeline_slots)
            throw Error(whole.name, fmt::format("its programs come to over {} instructions", max_pipeline_slots),
                        "start it with a file that has fewer");
    }
    return whole;
}

ProgramFile read_pipeline(Stage first, const ObjectOptions& options) {
    if (options.then.size() >= max_stages)
        throw Error(first.file.name, fmt::format("a pipeline has at most {} stages", max_stages));
    // A file that names no hook is taken to be for the first stage's.
    const Candidates firsts = candidates_of(first, UINT8_MAX);
    const ObjectOptions later{.hook = options.hook || firsts.empty() ? options.hook : firsts.front()->program.hook};
    std::vector<Stage> stages;
    stages.push_back(std::move(first));
    for (const std::string& name : options.then) stages.push_back(Stage::read(name, later));

    ProgramFile whole = link_pipeline(stages);
    Maps maps = *whole.object.maps;
    for (const std::string& setting : options.settings)
        object::apply_setting(maps, whole.object.types.get(), setting, whole.name);
    whole.object.maps = std::make_shared<const Maps>(std::move(maps));
    for (Object::Entry& entry : whole.object.programs) entry.program.maps = whole.object.maps;
    return whole;
}

}  // namespace weir
