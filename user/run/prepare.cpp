#include "user/run/prepare.hpp"

#include "user/run/choose.hpp"

namespace weir {

void replace_maps(Object& object, Maps maps) {
    object.maps = std::make_shared<const Maps>(std::move(maps));
    for (Object::Entry& entry : object.programs) entry.program.maps = object.maps;
}

std::list<SavedReport> read_map_files(std::span<const std::string> paths, Object& object) {
    if (paths.empty()) return {};
    std::list<SavedReport> reports;
    Maps maps = *object.maps;
    for (const std::string& path : paths) reports.emplace_back(path, object).declare_programs(maps);
    replace_maps(object, std::move(maps));
    return reports;
}

std::variant<Prepared, std::string> prepare(ProgramFile& file, const Preparation& preparation) {
    if (preparation.conditions.policy) check_map_names(*preparation.conditions.policy, file);
    const std::list<SavedReport> reports = read_map_files(preparation.map_files, file.object);

    ChosenPrograms entries = choose_programs(file, preparation.program, preparation.hook, "choose one with --program");
    auto outcome = clear(file, entries, preparation.conditions);
    if (const auto* denial = std::get_if<Denial>(&outcome))
        return file.explain(entries[denial->program]->program, denial->refusal);

    auto& clearance = std::get<Clearance>(outcome);
    auto maps = std::make_shared<MapStore>(clearance.maps());
    for (const SavedReport& report : reports) report.preload(*maps);
    return Prepared{std::move(entries), std::move(clearance), std::move(maps)};
}

}  // namespace weir
