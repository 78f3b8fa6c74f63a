#include "user/run/prepare.hpp"

#include "user/run/choose.hpp"

namespace weir {

void declare_targets(Object& object, const std::list<SavedReport>& reports) {
    if (reports.empty()) return;
    const auto maps = std::make_shared<Maps>(*object.maps);
    for (const SavedReport& report : reports) report.declare_programs(*maps);
    object.maps = maps;
    for (Object::Entry& entry : object.programs) entry.program.maps = maps;
}

std::variant<Prepared, std::string> prepare(ProgramFile& file, const Preparation& preparation) {
    if (preparation.conditions.policy) check_map_names(*preparation.conditions.policy, file);
    std::list<SavedReport> reports;
    for (const std::string& path : preparation.map_files) reports.emplace_back(path, file.object);
    declare_targets(file.object, reports);

    ChosenPrograms entries = choose_programs(file, preparation.program, preparation.hook);
    auto outcome = clear(file, entries, preparation.conditions);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        return file.explain(entries[denial->program]->program, denial->refusal);

    auto& clearance = std::get<Clearance>(outcome);
    auto maps = std::make_shared<MapStore>(clearance.maps());
    for (const SavedReport& report : reports) report.preload(*maps);
    return Prepared{std::move(entries), std::move(clearance), std::move(maps)};
}

}  // namespace weir
