#include "user/run/coverage.hpp"

#include <fmt/core.h>

#include "user/run/table.hpp"

namespace weir {

Coverage::Coverage(const ProgramFile& file, std::span<const Verified> programs) : file_(file), programs_(programs) {
    for (const Verified& program : programs) runs_.emplace_back(program.code().size());
    if (lines().empty()) throw Error(file.name, "has no source lines to cover", "compile it with -g");
}

std::map<SourcePlace, Coverage::Line> Coverage::lines() const {
    std::map<SourcePlace, Line> all;
    for (size_t i = 0; i < programs_.size(); ++i) {
        std::map<SourcePlace, uint64_t> busiest;
        for (Pc pc = 0; pc < runs_[i].size(); ++pc) {
            const SourcePlace place = source_place(file_, programs_[i].program(), pc);
            if (place.line == 0 || programs_[i].program().origin(pc).is_added) continue;
            busiest[place] = std::max(busiest[place], runs_[i][pc]);
            all[place].instructions += runs_[i][pc];
        }
        for (const auto& [place, runs] : busiest) all[place].runs += runs;
    }
    return all;
}

std::string Coverage::as_lcov() const {
    const auto all = lines();
    std::string text;
    for (auto line = all.begin(); line != all.end();) {
        const std::string_view file = line->first.file;
        text += fmt::format("SF:{}\n", printable(file));
        size_t found = 0;
        size_t hit = 0;
        for (; line != all.end() && line->first.file == file; ++line, ++found) {
            text += fmt::format("DA:{},{}\n", line->first.line, line->second.runs);
            hit += line->second.runs > 0;
        }
        text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", found, hit);
    }
    return text;
}

std::string Coverage::summary() const {
    constexpr size_t hottest_shown = 10;
    const auto all = lines();
    std::vector<std::pair<SourcePlace, Line>> hit;
    uint64_t total = 0;
    for (const auto& [place, line] : all) {
        if (line.runs > 0) hit.emplace_back(place, line);
        total += line.instructions;
    }
    std::string heading = fmt::format("coverage: {} of {} ran\n", hit.size(), counted(all.size(), "line", "lines"));
    if (hit.empty()) return heading;

    std::ranges::sort(hit, [](const auto& a, const auto& b) {
        return std::tie(b.second.instructions, a.first) < std::tie(a.second.instructions, b.first);
    });
    std::vector<TableRow> rows{{"instructions", "share", "line", "source"}};
    for (const auto& [place, line] : std::span(hit).first(std::min(hit.size(), hottest_shown)))
        rows.push_back({std::to_string(line.instructions), fmt::format("{:.1f}%", 100.0 * line.instructions / total),
                        place.label(), place.code()});
    return heading + as_table(rows);
}

}  // namespace weir
