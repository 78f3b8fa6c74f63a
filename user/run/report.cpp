#include "user/run/report.hpp"

#include <linux/bpf.h>

#include <nlohmann/json.hpp>

#include "user/object/values.hpp"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const MapContents& map, const Types* types) {
    const ValueFormat keys = key_format(types, *map.spec);
    const ValueFormat values = value_format(types, *map.spec);
    Json entries = Json::array();
    if (map.spec->key_size == 0) {  // A queue or a stack, which is in the order that it would pop.
        for (const MapContents::Entry& entry : map.entries) entries.push_back({{"value", values.to_json(entry.value)}});
        return entries;
    }
    std::vector<std::pair<Json, Json>> rows;
    rows.reserve(map.entries.size());
    for (const MapContents::Entry& entry : map.entries)
        rows.emplace_back(keys.to_json(entry.key),
                          has_members(*map.spec) ? Json(entry.member) : values.to_json(entry.value));
    // Keys that differ only in their padding look the same, and then the values decide.
    if (!is_array(*map.spec)) std::ranges::sort(rows, std::less());
    for (auto& [key, value] : rows) {
        Json& entry = entries.emplace_back();
        entry["key"] = std::move(key);
        entry["value"] = std::move(value);
    }
    return entries;
}

Json to_json(const Event& event, const Types* types) {
    Json json = {{"packet", event.packet}, {"value", event.format(types).to_json(event.value)}};
    if (!event.rest.empty())
        json["rest"] = ValueFormat{.size = static_cast<uint32_t>(event.rest.size())}.to_json(event.rest);
    return json;
}

void write(std::string& text, const Json& json, size_t indent) {
    if (!json.is_structured() || json.empty()) {
        text += compact(json);
        return;
    }
    text += json.is_array() ? '[' : '{';
    for (auto item = json.begin(); item != json.end(); ++item) {
        text.append(item == json.begin() ? "\n" : ",\n").append(indent + 2, ' ');
        if (json.is_array())
            text += compact(*item);
        else
            write(text.append(compact(item.key())).append(": "), *item, indent + 2);
    }
    text.append("\n").append(indent, ' ') += json.is_array() ? ']' : '}';
}

}  // namespace

Json to_json(const Report& report) {
    Json verdicts = Json::object();
    for (const Tally::Row& row : report.tally.rows()) verdicts[row.verdict] = row.packets;
    Json maps = Json::object();
    for (const MapContents& map : report.maps) maps[map.spec->name] = to_json(map, report.types);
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
    json["printk"] = std::move(printed);
    json["events"] = std::move(events);
    json["maps"] = std::move(maps);
    return json;
}

std::string as_json(const Report& report) {
    std::string text;
    write(text, to_json(report), 0);
    text += '\n';
    return text;
}

std::string compact(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

bool is_array(const MapSpec& map) { return map.type == BPF_MAP_TYPE_ARRAY || map.type == BPF_MAP_TYPE_PERCPU_ARRAY; }

bool has_members(const MapSpec& map) { return map.inner || map.type == BPF_MAP_TYPE_PROG_ARRAY; }

}  // namespace weir
