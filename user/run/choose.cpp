#include "user/run/choose.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "vm/base/error.hpp"

namespace weir {
namespace {

using Entries = std::vector<const Object::Entry*>;
using Targets = std::set<const Object::Entry*>;

Targets tail_call_targets(const ProgramFile& file, const MapStore& maps) {
    Targets targets;
    for (MapIndex index = 0; index < maps.specs().size(); ++index) {
        Map* map = maps.at(index);
        if (!map || !(map_kind(map->spec().type)->uses & tail_calls)) continue;
        for (const MapStore::Member& member : maps.members(*map)) targets.insert(&file.program_named(member.name));
    }
    return targets;
}

/// Leaves only the `preferred` ones, if there are any.
void narrow(Entries& entries, const auto& preferred) {
    if (std::ranges::any_of(entries, preferred)) std::erase_if(entries, std::not_fn(preferred));
}

const Object::Entry& obvious_program(const ProgramFile& file, const Targets& targets, const Hook* hook) {
    Entries choices;
    for (const Object::Entry& entry : file.object.programs) choices.push_back(&entry);
    if (choices.empty()) throw Error(file.name, "holds no programs");
    narrow(choices, [](const Object::Entry* entry) { return entry->program.hook != nullptr; });
    narrow(choices, [&](const Object::Entry* entry) { return entry->program.hook == hook; });
    narrow(choices, [&](const Object::Entry* entry) { return !targets.contains(entry); });
    if (choices.size() == 1) return *choices.front();

    std::vector<std::string> names;
    for (const Object::Entry* entry : choices)
        names.push_back(fmt::format("{} ({})", entry->program.name, entry->section));
    throw Error(file.name, fmt::format("holds several programs: {}", fmt::join(names, ", ")),
                "choose one with --program");
}

}  // namespace

Entries choose_programs(const ProgramFile& file, const MapStore& maps, const std::optional<std::string>& name,
                        const Hook* hook) {
    const Targets targets = tail_call_targets(file, maps);
    const Object::Entry& first = name ? file.program_named(*name) : obvious_program(file, targets, hook);
    const Hook* const own_hook = first.program.hook;
    if (hook && own_hook && own_hook != hook)
        throw Error(
            file.name,
            fmt::format("{} is a program for the {} hook, not {}", first.program.name, own_hook->name, hook->name),
            "leave out --hook, or change its section");

    Entries chosen{&first};
    for (const Object::Entry* target : targets)
        if (target != &first && target->program.hook == own_hook) chosen.push_back(target);
    return chosen;
}

}  // namespace weir
