#include "user/run/choose.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <algorithm>
#include <set>

#include "vm/base/error.hpp"

namespace weir {
namespace {

/// Leaves only the `preferred` ones, if there are any.
void narrow(ChosenPrograms& entries, const auto& preferred) {
    if (std::ranges::any_of(entries, preferred)) std::erase_if(entries, std::not_fn(preferred));
}

const Object::Entry& obvious_program(const ProgramFile& file, const Hook* hook, std::string_view how_to_choose) {
    const ChosenPrograms targets = tail_call_targets(file);
    ChosenPrograms choices;
    for (const Object::Entry& entry : file.object.programs) choices.push_back(&entry);
    if (choices.empty()) throw Error(file.name, "holds no programs");
    narrow(choices, [](const Object::Entry* entry) { return entry->program.hook != nullptr; });
    narrow(choices,
           [](const Object::Entry* entry) { return !entry->section.starts_with("weir/"); });  // An agent's own.
    narrow(choices, [&](const Object::Entry* entry) { return entry->program.hook == hook; });
    narrow(choices, [&](const Object::Entry* entry) { return std::ranges::count(targets, entry) == 0; });
    if (choices.size() == 1) return *choices.front();

    std::vector<std::string> names;
    for (const Object::Entry* entry : choices)
        names.push_back(fmt::format("{} ({})", entry->program.name, entry->section));
    throw Error(file.name, fmt::format("holds several programs: {}", fmt::join(names, ", ")), how_to_choose);
}

}  // namespace

ChosenPrograms tail_call_targets(const ProgramFile& file) {
    std::set<const Object::Entry*> targets;
    for (const MapSpec& map : *file.object.maps)
        if (map.type == BPF_MAP_TYPE_PROG_ARRAY && !map.is_template)
            for (const MapSpec::Member& member : map.members) targets.insert(&file.program_named(member.name));
    return {targets.begin(), targets.end()};
}

ChosenPrograms with_targets(const ProgramFile& file, const Object::Entry& first) {
    ChosenPrograms chosen{&first};
    for (const Object::Entry* target : tail_call_targets(file))
        if (target != &first && target->program.hook == first.program.hook) chosen.push_back(target);
    return chosen;
}

ChosenPrograms choose_programs(const ProgramFile& file, const std::optional<std::string>& name, const Hook* hook,
                               std::string_view how_to_choose) {
    const Object::Entry& first = name ? file.program_named(*name) : obvious_program(file, hook, how_to_choose);
    const Hook* const own_hook = first.program.hook;
    if (hook && own_hook && own_hook != hook)
        throw Error(
            file.name,
            fmt::format("{} is a program for the {} hook, not {}", first.program.name, own_hook->name, hook->name),
            "ask for no hook, or change its section");
    return with_targets(file, first);
}

}  // namespace weir
