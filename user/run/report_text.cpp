#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "user/object/assertion_records.hpp"
#include "user/object/values.hpp"
#include "user/run/assertions.hpp"
#include "user/run/report.hpp"
#include "user/run/source_place.hpp"
#include "user/run/table.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using Entries = std::vector<const MapContents::Entry*>;

std::string verdict_table(const Report& report) {
    const Tally& tally = report.tally;
    std::string text =
        fmt::format("{} ({}): {}{}\n", printable(report.program), report.hook->name,
                    counted(tally.packets(), "packet", "packets"), report.interrupted ? ", then interrupted" : "");
    std::vector<TableRow> rows{{"verdict", "packets", "share"}};
    const auto add = [&](const std::string& name, uint64_t packets) {
        rows.push_back({name, std::to_string(packets), fmt::format("{:.1f}%", 100.0 * packets / tally.packets())});
    };
    for (const Tally::Row& row : tally.rows()) add(row.verdict, row.packets);
    if (tally.refused() > 0) add("(not run)", tally.refused());
    return tally.packets() > 0 ? text + as_table(rows) : text;
}

/// Global data reads best as a list of its variables.
std::string variable_table(const MapContents& map, const ValueFormat& format) {
    std::vector<TableRow> rows{{"variable", "value"}};
    for (const auto& [name, text] : format.to_columns(map.entries.front().value)) rows.push_back({name, text});
    return fmt::format("{}: global data\n{}", printable(map.spec->name), as_table(rows));
}

/// The first `count` by value, largest first, since in a map of counters those are what one looks for.
Entries largest(const Entries& entries, size_t count, const ValueFormat& keys, const ValueFormat& values) {
    struct Ranked {
        std::string value;
        const MapContents::Entry* entry;
        mutable std::optional<std::string> key;  ///< Only a tie needs it, and it is slow to make.
    };
    const auto key_of = [&](const Ranked& one) -> const std::string& {
        return one.key ? *one.key : one.key.emplace(sort_key(keys.to_json(one.entry->key)));
    };
    const auto before = [&](const Ranked& a, const Ranked& b) {
        return a.value != b.value ? b.value < a.value : key_of(a) < key_of(b);
    };
    std::vector<Ranked> ranked;
    ranked.reserve(entries.size());
    for (const MapContents::Entry* entry : entries)
        ranked.push_back({entry->member.empty() ? sort_key(values.to_json(entry->value)) : "", entry});
    std::partial_sort(ranked.begin(), ranked.begin() + count, ranked.end(), before);
    Entries first;
    for (const Ranked& one : std::span(ranked).first(count)) first.push_back(one.entry);
    return first;
}

std::vector<ValueFormat::Column> cells_of(const MapContents::Entry& entry, const ValueFormat& keys,
                                          const ValueFormat& values) {
    std::vector<ValueFormat::Column> cells;
    const auto add = [&](const char* whole, std::vector<ValueFormat::Column> columns) {
        for (auto& [name, text] : columns) cells.push_back({name.empty() ? whole : name, std::move(text)});
    };
    if (!entry.key.empty()) add("key", keys.to_columns(entry.key));
    if (entry.member.empty())
        add("value", values.to_columns(entry.value));
    else
        cells.push_back({"value", printable(entry.member)});
    return cells;
}

std::string table_of(const Entries& entries, const ValueFormat& keys, const ValueFormat& values) {
    std::vector<TableRow> rows(1);
    for (const auto& cell : cells_of(*entries.front(), keys, values)) rows.front().push_back(cell.name);
    for (const MapContents::Entry* entry : entries) {
        TableRow& row = rows.emplace_back();
        for (auto& cell : cells_of(*entry, keys, values)) row.push_back(std::move(cell.text));
    }
    return as_table(rows);
}

}  // namespace

std::string entry_table(const MapContents& map, const Types* types) {
    return table_of({&map.entries.front()}, key_format(types, *map.spec), value_format(types, *map.spec));
}

std::string as_text(const MapContents& map, const Types* types, size_t max_rows) {
    const MapSpec& spec = *map.spec;
    if (holds_assertions(spec.name)) return assertion_table(map);
    const ValueFormat keys = key_format(types, spec);
    const ValueFormat values = value_format(types, spec);
    if (spec.is_global_data && values.type != 0) return variable_table(map, values);

    Entries entries;
    for (const MapContents::Entry& entry : map.entries)
        if (!is_array(spec) || std::ranges::any_of(entry.value, std::identity())) entries.push_back(&entry);
    std::string text = fmt::format("{}: {}, {}", printable(spec.name), map_kind(spec.type)->name,
                                   counted(map.entries.size(), "entry", "entries"));
    if (const size_t zeros = map.entries.size() - entries.size()) text += fmt::format(", {} of them zero", zeros);
    if (!is_array(spec) && entries.size() == spec.max_entries) text += " (full)";
    text += '\n';
    if (entries.empty()) return text;

    const size_t shown = std::min(entries.size(), max_rows);
    const size_t hidden = entries.size() - shown;
    if (!is_array(spec) && spec.key_size > 0) entries = largest(entries, shown, keys, values);
    entries.resize(shown);
    text += table_of(entries, keys, values);
    if (hidden > 0) text += fmt::format("  and {} more; --rows all or --json shows them\n", hidden);
    return text;
}

std::string as_text(const Accounts& accounts) {
    std::string text;
    if (const auto& bill = accounts.bill) {
        text = "bill: " + counted(bill->spent, "instruction", "instructions");
        if (bill->allowance != UINT64_MAX)
            text += fmt::format(", of an allowance of {}; {} skipped", bill->allowance,
                                counted(bill->skipped, "packet", "packets"));
        text += '\n';
    }
    if (accounts.stops.empty()) return text + "guards: no run was stopped\n";
    std::vector<TableRow> rows{{"packets", "stopped at", "source"}};
    for (const auto& [place, packets] : accounts.stops) {
        const SourcePlace source{place.file, place.line, place.text};
        rows.push_back({std::to_string(packets),
                        place.line != 0
                            ? source.label()
                            : fmt::format("{}, instruction {}", printable(place.program), place.instruction),
                        source.code()});
    }
    return text + "guards:\n" + as_table(rows);
}

std::string as_text(const Withheld& withheld) {
    return printable(fmt::format("{}: withheld, as it may hold secrets; {}", withheld.map, withheld.remedy)) + '\n';
}

std::string as_text(const Report& report, size_t max_rows) {
    std::string text = verdict_table(report) + code_line(report);
    if (report.accounts) text += '\n' + as_text(*report.accounts);
    for (const MapContents& map : report.maps) text += '\n' + as_text(map, report.types, max_rows);
    for (const Withheld& withheld : report.withheld) text += '\n' + as_text(withheld);
    return text;
}

}  // namespace weir
