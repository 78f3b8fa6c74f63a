#include "user/run/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "user/object/assertion_records.hpp"
#include "user/object/values.hpp"
#include "user/run/assertions.hpp"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

using Lines = std::vector<std::string>;

/// A list or an object, `depth` levels in, whose `brackets` hold a line for each item.
std::string block(std::string_view brackets, const Lines& items, size_t depth) {
    if (items.empty()) return std::string(brackets);
    const std::string indent = '\n' + std::string(2 * depth, ' ');
    return fmt::format("{}{}  {}{}{}", brackets[0], indent, fmt::join(items, ',' + indent + "  "), indent, brackets[1]);
}

std::string field(const std::string& name, const std::string& value) { return compact(name) + ": " + value; }

std::string laid_out(const Json& json, size_t depth) {
    if (!json.is_structured()) return compact(json);
    Lines items;
    for (const auto& [name, item] : json.items())
        items.push_back(json.is_array() ? compact(item) : field(name, laid_out(item, depth + 1)));
    return block(json.is_array() ? "[]" : "{}", items, depth);
}

}  // namespace

Lines entries_of(const MapContents& map, const Types* types) {
    const ValueFormat keys = key_format(types, *map.spec);
    const ValueFormat values = value_format(types, *map.spec);
    std::vector<std::pair<std::string, std::string>> rows;
    for (const MapContents::Entry& entry : map.entries) {
        const std::string value = compact(has_members(*map.spec) ? Json(entry.member) : values.to_json(entry.value));
        if (entry.key.empty()) {
            rows.emplace_back("", "{\"value\":" + value + '}');
        } else {
            const Json key = keys.to_json(entry.key);
            rows.emplace_back(sort_key(key), fmt::format(R"({{"key":{},"value":{}}})", compact(key), value));
        }
    }
    // An array is in order already, and so is a queue or a stack, by when each would pop.
    if (!is_array(*map.spec) && map.spec->key_size > 0) std::ranges::sort(rows);
    Lines lines;
    for (auto& [order, line] : rows) lines.push_back(std::move(line));
    return lines;
}

Json to_json(const Event& event, const Types* types) {
    Json json;
    if (event.packet != 0) json["packet"] = event.packet;
    json["value"] = event.format(types).to_json(event.value);
    if (!event.rest.empty())
        json["rest"] = ValueFormat{.size = static_cast<uint32_t>(event.rest.size())}.to_json(event.rest);
    return json;
}

Json to_json(const GuardedLine& place) {
    return {{"program", place.program},
            {"instruction", place.instruction},
            {"file", place.file},
            {"line", place.line != 0 ? Json(place.line) : Json()}};
}

Json to_json(const Accounts& accounts) {
    Json json;
    if (const auto& bill = accounts.bill) {
        json["bill"] = {{"instructions", bill->spent}, {"skipped", bill->skipped}};
        if (bill->allowance != UINT64_MAX) json["bill"]["allowance"] = bill->allowance;
    }
    json["stops"] = Json::array();
    for (const auto& [place, packets] : accounts.stops) json["stops"].emplace_back(to_json(place))["packets"] = packets;
    return json;
}

std::vector<Withheld> withheld_from(const Audience& audience, const Secrecy& secrecy) {
    std::vector<Withheld> withheld;
    for (const auto& [map, terms] : secrecy.maps)
        if (secrecy.withholds(map, audience)) withheld.push_back({map, secrecy.remedy_for(map)});
    return withheld;
}

Json outline_of(const Report& report) {
    Json verdicts = Json::object();
    for (const Tally::Row& row : report.tally.rows()) verdicts[row.verdict] = row.packets;
    Json events = Json::object();
    for (const Event& event : report.events) events[event.map->name].push_back(to_json(event, report.types));
    Json printed = Json::array();
    for (const Printed& line : report.printed) printed.push_back({{"packet", line.packet}, {"text", line.text}});

    Json json = {{"program", report.program},
                 {"hook", report.hook->name},
                 {"packets", report.tally.packets()},
                 {"refused", report.tally.refused()},
                 {"interrupted", report.interrupted}};
    json["verdicts"] = std::move(verdicts);
    if (report.accounts) json.update(to_json(*report.accounts));
    if (report.accounts && report.accounts->bill) json["withheld"] = Json::array();
    for (const Withheld& withheld : report.withheld) json["withheld"].push_back(withheld.map);
    add_assertions(json, report);
    json["printk"] = std::move(printed);
    json["events"] = std::move(events);
    return json;
}

std::string as_json(const Report& report) {
    const Json outline = outline_of(report);
    Lines parts;
    for (const auto& [name, part] : outline.items()) parts.push_back(field(name, laid_out(part, 1)));
    Lines maps;
    for (const MapContents& map : report.maps)
        if (!holds_assertions(map.spec->name))
            maps.push_back(field(map.spec->name, block("[]", entries_of(map, report.types), 2)));
    parts.push_back(field("maps", block("{}", maps, 1)));
    return block("{}", parts, 0) + '\n';
}

std::string sort_key(const Json& json) {
    if (json.is_number_integer()) {
        const bool is_negative = !json.is_number_unsigned() && json.get<int64_t>() < 0;
        std::string key(1 + sizeof(uint64_t), is_negative ? '-' : '0');
        store(reinterpret_cast<uint8_t*>(&key[1]), swap_bytes(json.get<uint64_t>()));
        return key;
    }
    if (!json.is_structured()) return (json.is_string() ? json.get<std::string>() : compact(json)) + '\0';
    std::string key;
    for (const Json& part : json) key += sort_key(part);
    return key;
}

std::string compact(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace weir
