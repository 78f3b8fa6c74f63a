// An answer for people: what was found, then how far to believe it.
#include <fmt/core.h>

#include <algorithm>

#include "user/agent/answer/contents.hpp"
#include "user/agent/quantities.hpp"
#include "user/agent/route.hpp"
#include "user/agent/wording.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace answering {
namespace {

std::string more_text(size_t all, size_t shown) {
    return all > shown ? fmt::format("  and {} more; --rows all or --json shows them\n", all - shown) : "";
}

std::string lines_text(std::string_view heading, const std::vector<std::string>& lines, size_t most) {
    if (lines.empty()) return "";
    std::string text = fmt::format("\n{}:\n", heading);
    for (const std::string& line : std::span(lines).first(std::min(most, lines.size()))) text += "  " + line + '\n';
    return text + more_text(lines.size(), most);
}

struct Row {
    TableRow cells;
    int interest = 0;
};

/// If there are too many rows, the most interesting are kept, in their order.
std::string table_text(TableRow headings, std::vector<Row> rows, size_t most) {
    std::vector<Row*> kept;
    for (Row& row : rows) kept.push_back(&row);
    std::ranges::stable_sort(kept, std::greater(), &Row::interest);
    kept.resize(std::min(most, kept.size()));
    std::ranges::sort(kept);
    std::vector<TableRow> table{std::move(headings)};
    for (Row* row : kept) table.push_back(std::move(row->cells));
    return as_table(table) + more_text(rows.size(), most);
}

std::string headline(const Answer& answer) {
    std::string text = fmt::format("{}, journey {}: {}, with {} of {}", answer.charter.name, short_hex(answer.journey),
                                   answer.is_complete  ? "complete"
                                   : answer.is_settled ? "incomplete"
                                                       : "incomplete so far",
                                   answer.visits_counted, counted(answer.visits_planned, "result", "results"));
    if (answer.is_opened) text += " over " + counted(answer.merged.packets, "packet", "packets");
    text += '\n';
    for (const Standing standing : {Standing::tampering, Standing::outvoted, Standing::suspect}) {
        std::vector<std::string> names;
        for (size_t host = 0; host < answer.hosts.size(); ++host)
            if (answer.hosts[host].standing == standing) names.push_back(answer.charter.hosts[host].name);
        if (!names.empty()) text += fmt::format("{}: {}\n", name_of(standing), listed(names));
    }
    if (answer.is_opened) return text;
    return text + (answer.is_intact ? "Its signatures and its chain hold." : "Its evidence is not intact.") +
           " Its results are sealed to the owner, and were not checked.\n";
}

std::string maps_text(const Answer& answer, const State& maps, size_t most) {
    std::string text;
    for (const MapContents& map : contents_of(answer, maps))
        text += '\n' + weir::as_text(map, answer.cargo.file.object.types.get(), most);
    return text;
}

std::string events_text(const Answer& answer, const std::map<uint32_t, std::vector<Blob>>& all, size_t most) {
    constexpr size_t widest = 400;
    std::string text;
    for (const auto& [map, events] : all) {
        const std::string heading = printable(answer.cargo.maps()[map].name) + ": ";
        text += '\n' + heading + counted(events.size(), "event", "events") + '\n';
        for (const Event& event : events_of(answer, map, events, most)) {
            const std::string line = event.to_text(answer.cargo.file.object.types.get()).substr(heading.size());
            text += "  " + (line.size() > widest ? printable(line.substr(0, widest)) + "..." : line) + '\n';
        }
        text += more_text(events.size(), most);
    }
    return text;
}

std::string carried_text(const Answer& answer, size_t most) {
    std::string text;
    const size_t shown = most == SIZE_MAX ? answer.carried.size() : std::min<size_t>(answer.carried.size(), 3);
    for (const auto& [from, maps] : std::span(answer.carried).first(shown))
        text += fmt::format("\ncarried home from {}:{}", from,
                            maps.empty() ? " as it set out\n" : maps_text(answer, maps, most));
    return text + more_text(answer.carried.size(), shown);
}

std::string by_host_text(const Answer& answer, size_t most) {
    std::string text;
    for (const Step& step : answer.steps) {
        if (!step.findings || step.entry.outcome != Entry::Outcome::visited) continue;
        text += fmt::format("\n== {}, stage {}: {}, {}\n", host_name(answer.charter, step.signer),
                            step.entry.leg.stage + 1, counted(step.findings->packets, "packet", "packets"),
                            step.use == Step::Use::none ? "not counted" : word_for(step.use));
        text += maps_text(answer, step.findings->results, most) + events_text(answer, step.findings->events, most);
        for (const Ruling& ruling : step.rulings)
            text += fmt::format("  {} at {}, {}: {}{}{}\n", name_of(ruling.kind), ruling.place, name_of(ruling.outcome),
                                ruling.text, ruling.detail.empty() ? "" : "; ", ruling.detail);
    }
    return text;
}

std::string stops_text(const Answer& answer, size_t most) {
    std::vector<Row> rows;
    for (const Step& step : answer.steps) {
        if (!step.findings) continue;
        for (const auto& [program, instruction, packets] : step.findings->stops)
            rows.push_back({{host_name(answer.charter, step.signer), std::to_string(packets),
                             place_text(answer.cargo, program, instruction)},
                            static_cast<int>(std::bit_width(packets))});
    }
    return rows.empty() ? "" : "\nguards:\n" + table_text({"host", "packets", "stopped at"}, std::move(rows), most);
}

std::string stage_text(const Charter& charter, const Leg& leg) {
    if (!is_leg(charter, leg)) return "";
    const Stage& stage = charter.stages[leg.stage];
    const std::string_view kind = leg.is_errand                                    ? "errand"
                                  : leg.path.size() > 1                            ? "detour"
                                  : std::ranges::count(stage.standbys, leg.host()) ? "standby"
                                  : is_rendezvous(charter, leg)                    ? "meeting"
                                                                                   : word_for(stage.kind);
    return fmt::format("{} {}", leg.stage + 1, kind);
}

/// Such as "a+b -> c -> home". A crossed arrow is a hand-over that was given up.
std::string path_text(const Answer& answer, const Step& step) {
    const Charter& charter = answer.charter;
    const std::string signer = step.signer ? host_name(charter, step.signer) : "owner";
    const std::string next = destinations_text(charter, step.entry);
    if (step.entry.outcome == Entry::Outcome::launched) return fmt::format("{} -> {}", signer, next);
    if (step.entry.outcome == Entry::Outcome::rerouted)
        return fmt::format("{} -x {} -> {}", signer, destination_name(charter, step.entry.leg), next);
    std::string from;
    for (const size_t parent : std::span(step.parents).first(std::min<size_t>(step.parents.size(), 16))) {
        const auto& giver = answer.steps[parent].signer;
        from += (from.empty() ? "" : "+") + (giver ? host_name(charter, giver) : "owner");
    }
    return fmt::format("{} -> [{}] -> {}", from.empty() ? "?" : from, signer, next);
}

/// Receipts come in any order, so this is by stage, and within one by how many of its entries came before.
std::vector<const Step*> in_travelling_order(const std::vector<Step>& steps) {
    std::vector<size_t> depths(steps.size());
    std::vector<const Step*> ordered;
    for (const Step& step : steps) {
        if (step.footing == Step::Footing::sound && !step.parents.empty() &&
            steps[step.parents[0]].entry.leg.stage == step.entry.leg.stage)
            depths[ordered.size()] = depths[step.parents[0]] + 1;
        ordered.push_back(&step);
    }
    std::ranges::stable_sort(ordered, {}, [&](const Step* step) {
        return std::tie(step->entry.leg.stage, depths[step - steps.data()], step->entry.leg);
    });
    return ordered;
}

std::string journey_text(const Answer& answer, size_t most) {
    std::vector<Row> rows;
    for (const Step* step : in_travelling_order(answer.steps)) {
        const Entry& entry = step->entry;
        std::string outcome(word_for(entry.outcome));
        if (entry.outcome == Entry::Outcome::launched) outcome += " at " + time_text(entry.left);
        if (step->use != Step::Use::none) outcome += fmt::format(", {}", word_for(step->use));
        if (step->footing != Step::Footing::sound) outcome += fmt::format(", {}", word_for(step->footing));
        const bool is_plain = step->use == Step::Use::counted || step->use == Step::Use::agreed;
        rows.push_back({{stage_text(answer.charter, entry.leg), path_text(answer, *step),
                         step->findings ? std::to_string(step->findings->packets) : "",
                         entry.spent != 0 ? std::to_string(entry.spent) : "", outcome},
                        is_plain ? 0 : 1});
    }
    return fmt::format("\njourney: spent {} of {}\n", answer.spent, answer.charter.currency) +
           table_text({"stage", "path", "packets", "spent", "outcome"}, std::move(rows), most);
}

std::string hosts_text(const Answer& answer, size_t most) {
    std::set<HostIndex> planned;
    for (const Stage& stage : answer.charter.stages) planned.insert(stage.hosts.begin(), stage.hosts.end());
    std::vector<Row> rows;
    std::vector<std::pair<Standing, std::string>> evidence;
    for (HostIndex index = 0; index < answer.hosts.size(); ++index) {
        const Answer::Host& host = answer.hosts[index];
        const std::string& name = answer.charter.hosts[index].name;
        if (host.standing == Standing::not_reached && !planned.contains(index)) continue;
        const bool is_plain = host.standing == Standing::unremarkable || host.standing == Standing::corroborated;
        rows.push_back({{name, std::string(name_of(host.standing))}, is_plain ? -1 : static_cast<int>(host.standing)});
        // A few for each, so that no host can crowd out what is said of another.
        const size_t shown = std::min<size_t>(host.evidence.size(), most == SIZE_MAX ? most : 4);
        for (const auto& [standing, text] : std::span(host.evidence).first(shown))
            if (standing != Standing::unremarkable && standing != Standing::corroborated)
                evidence.emplace_back(standing, name + ' ' + text);
    }
    std::ranges::stable_sort(evidence, std::greater(), [](const auto& one) { return one.first; });
    std::vector<std::string> lines;
    const auto shortfalls = std::span(answer.shortfalls).first(std::min(most, answer.shortfalls.size()));
    for (auto& [standing, line] : evidence) {
        const auto has_said_it = [said = ": " + line](const std::string& shortfall) {
            return shortfall.ends_with(said);
        };
        if (std::ranges::none_of(shortfalls, has_said_it)) lines.push_back(std::move(line));
    }
    return "\nhosts:\n" + table_text({"host", "verdict"}, std::move(rows), most) + lines_text("evidence", lines, most);
}

}  // namespace
}  // namespace answering

std::string as_text(const Answer& answer, const Layout& layout) {
    using namespace answering;
    const size_t most = layout.max_rows;
    // A short table of results is no reason to hide why they are in doubt.
    const size_t most_lines = std::max(most, Layout().max_rows);
    std::string text = headline(answer);
    text += maps_text(answer, answer.merged.maps, most) + events_text(answer, answer.merged.events, most);
    if (answer.is_opened) text += carried_text(answer, most);
    text += lines_text("incomplete because", answer.shortfalls, most_lines);
    text += lines_text("flaws that no host can be held to", answer.flaws, most_lines);
    text += lines_text("notes", answer.caveats, most_lines);
    text += stops_text(answer, most_lines) + journey_text(answer, most_lines) + hosts_text(answer, most_lines);
    return layout.by_host ? text + by_host_text(answer, most) : text;
}

}  // namespace weir::agent
