#include "user/run/saved_report.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "user/capture/input.hpp"
#include "user/object/json_writer.hpp"
#include "user/object/values.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

using Json = nlohmann::ordered_json;
using Lines = std::vector<std::string>;

constexpr size_t max_file_size = size_t{2} << 30;
constexpr int max_depth = 2 * Types::max_depth;  ///< The library copies, compares and prints by recursion.

/// The parser could report depth to a callback, but it is then quadratic in the length of a list.
int nesting_of(std::string_view text) {
    int depth = 0;
    int deepest = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
        in_string ^= text[i] == '"';
        if (!in_string) depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
        deepest = std::max(deepest, depth);
    }
    return deepest;
}

/// The parser skips a UTF-8 byte order mark by itself.
Json parse(const std::string& text, const std::string& file) try {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        throw Error(file, "is UTF-16", "save it as UTF-8");
    if (nesting_of(text) > max_depth) throw Error(file, fmt::format("is nested more than {} deep", max_depth));
    return Json::parse(text);
} catch (const Json::exception& error) {
    const std::string_view message = error.what();  // It starts with the exception's id, in brackets.
    throw Error(file, message.substr(message.find("] ") + 2), "it should be JSON, as weir run --json writes");
}

void check_parts(const Json& json, const std::string& file) {
    if (!json.is_object()) throw Error(file, "is not a JSON object", "start from what weir run --json writes");
    Json model = outline_of(Report{.hook = &xdp_hook, .accounts = Accounts{Account()}});
    model.update({{"code", ""}, {"assertions", Json::array()}, {"maps", Json::object()}});
    for (const auto& [name, part] : json.items()) {
        if (!model.contains(name))
            throw Error(file, fmt::format("a report has no part \"{}\"", name),
                        R"(maps go in {"maps": {"NAME": [{"key": ..., "value": ...}]}})");
        if (std::string_view(part.type_name()) != model[name].type_name())
            throw Error(file, fmt::format("\"{}\" should be a JSON {}", name, model[name].type_name()));
    }
}

const MapSpec& map_named(const Maps& maps, const std::string& name, const std::string& file) {
    std::vector<std::string_view> names;
    for (const MapSpec& map : maps) {
        if (map.is_template || !map_kind(map.type) || carries_events(map)) continue;
        if (map.name == name && map.frozen)
            throw Error(file, fmt::format("map {} is constant", name), "give its variables with --set");
        if (map.name == name) return map;
        if (!map.frozen) names.push_back(map.name);
    }
    throw Error(file, fmt::format("the object has no map {} that holds entries", name),
                names.empty() ? "" : fmt::format("it has {}", fmt::join(names, ", ")));
}

MapContents::Entry read_entry(const Json& json, const MapSpec& map, const ValueFormat& keys,
                              const ValueFormat& values) {
    const bool has_key = map.key_size > 0;
    if (!json.is_object() || json.size() != 1U + has_key || !json.contains("value") || json.contains("key") != has_key)
        throw Error("its form", has_key ? R"(should be {"key": ..., "value": ...})" : R"(should be {"value": ...})");
    MapContents::Entry entry;
    if (has_key) entry.key = keys.from_json(json["key"]);
    if (!has_members(map))
        entry.value = values.from_json(json["value"]);
    else if (json["value"].is_string())
        entry.member = json["value"];
    else
        throw Error("its value", fmt::format("should be the name of a {}", map.inner ? "map" : "program"));
    return entry;
}

void put(MapStore& maps, Map& map, const MapContents::Entry& entry) {
    if (has_members(map.spec())) return maps.set_member(map, entry.key, entry.member);
    const int code = -map.set(entry.key, entry.value);
    if (code == E2BIG || code == ENOSPC)
        throw Error("it does not fit", fmt::format("the map's max_entries is {}", map.spec().max_entries));
    if (code != 0) throw system_error("the map refuses it", code);
}

std::string difference(std::string_view place, const Json* expected, const Json* found) {
    return fmt::format("{}: expected {}, found {}", printable(place), expected ? compact(*expected) : "nothing",
                       found ? compact(*found) : "nothing");
}

/// Lists are compared by position, and objects by name. What one of them lacks is taken to be `absent`, if not null.
void compare(const std::string& place, const Json& expected, const Json& found, const Json* absent, Lines& lines) {
    const auto check = [&](const std::string& where, const Json* left, const Json* right) {
        // As plain JSON, in which the order of an object's fields does not count.
        if (left && right ? nlohmann::json(*left) != nlohmann::json(*right) : left != right)
            lines.push_back(difference(where, left, right));
    };
    if (expected.is_array() && found.is_array()) {
        for (size_t i = 0; i < std::max(expected.size(), found.size()); ++i)
            check(fmt::format("{}[{}]", place, i), i < expected.size() ? &expected[i] : absent,
                  i < found.size() ? &found[i] : absent);
    } else if (expected.is_object() && found.is_object()) {
        for (const auto& [name, value] : expected.items())
            check(fmt::format("{}.{}", place, name), &value, found.contains(name) ? &found[name] : absent);
        for (const auto& [name, value] : found.items())
            if (!expected.contains(name)) check(fmt::format("{}.{}", place, name), absent, &value);
    } else {
        check(place, &expected, &found);
    }
}

/// Each entry's value by its key, as people read them. Comparing these, not bytes, leaves padding out of it.
std::multimap<std::string, std::string> readable(const MapContents& map, const Types* types) {
    const JsonWriter keys(key_format(types, *map.spec)), values(value_format(types, *map.spec));
    const auto text_of = [](const JsonWriter& writer, Bytes bytes) {
        std::string text;
        writer.append(text, bytes);
        return text;
    };
    std::multimap<std::string, std::string> rows;
    for (const MapContents::Entry& entry : map.entries)
        if (!is_array(*map.spec) || std::ranges::any_of(entry.value, std::identity()))
            rows.emplace(entry.key.empty() ? std::to_string(rows.size()) : text_of(keys, entry.key),
                         has_members(*map.spec) ? compact(entry.member) : text_of(values, entry.value));
    return rows;
}

void compare(const MapContents& expected, const MapContents& found, const Types* types, Lines& lines) {
    const auto add = [&](std::string_view key, std::string_view wanted, std::string_view seen) {
        lines.push_back(
            fmt::format("maps.{}[{}]: expected {}, found {}", printable(found.spec->name), key, wanted, seen));
    };
    const char* const absent = is_array(*found.spec) ? "zero" : "nothing";
    auto unmatched = readable(found, types);
    for (const auto& [key, value] : readable(expected, types)) {
        const auto [first, last] = unmatched.equal_range(key);
        const auto same =
            std::find_if(first, last, [&wanted = value](const auto& row) { return row.second == wanted; });
        if (same == last) add(key, value, first == last ? absent : first->second);
        if (first != last) unmatched.erase(same != last ? same : first);
    }
    for (const auto& [key, value] : unmatched) add(key, absent, value);
}

}  // namespace

SavedReport::SavedReport(const std::string& path, const Object& object) : specs_(object.maps) {
    Input input(path);
    name_ = input.name();
    json_ = std::make_unique<Json>(parse(input.read_all(max_file_size), name_));
    check_parts(*json_, name_);
    if (json_->contains("maps")) read_maps(object.types.get());
}

SavedReport::~SavedReport() = default;

bool SavedReport::is_empty() const { return json_->empty() && maps_.empty(); }

std::string SavedReport::place_of(const MapSpec& map, size_t entry) const {
    return fmt::format("{}: map {}, entry {}", name_, map.name, entry + 1);
}

void SavedReport::read_maps(const Types* types) {
    for (const auto& [name, entries] : json_->at("maps").items()) {
        const MapSpec& spec = map_named(*specs_, name, name_);
        if (!entries.is_array()) throw Error(name_, fmt::format("map {} should be a list of entries", name));
        const ValueFormat keys = key_format(types, spec);
        const ValueFormat values = value_format(types, spec);
        MapContents& map = maps_.emplace_back(MapContents{&spec});
        try {
            for (const Json& entry : entries) map.entries.push_back(read_entry(entry, spec, keys, values));
        } catch (const Error& error) {
            throw Error(place_of(spec, map.entries.size()), error.what());
        }
    }
    json_->erase("maps");
}

bool SavedReport::mentions(const std::string& map) const {
    return std::ranges::any_of(maps_, [&](const MapContents& contents) { return contents.spec->name == map; }) ||
           (json_->contains("events") && json_->at("events").contains(map));
}

void SavedReport::declare_programs(Maps& maps) const {
    for (const auto& [spec, entries] : maps_) {
        if (spec->type != BPF_MAP_TYPE_PROG_ARRAY || spec->key_size != sizeof(uint32_t)) continue;
        std::map<uint32_t, std::string> by_key;
        std::vector<MapSpec::Member>& members = maps[spec - specs_->data()].members;
        for (const auto& [key, name] : std::exchange(members, {})) by_key[key] = name;
        for (const MapContents::Entry& entry : entries)
            if (const auto key = load<uint32_t>(entry.key.data()); key < spec->max_entries) by_key[key] = entry.member;
        for (const auto& [key, name] : by_key) members.push_back({key, name});
    }
}

void SavedReport::preload(MapStore& maps) const {
    for (const auto& [spec, entries] : maps_) {
        Map& map = *maps.named(spec->name);
        for (size_t i = 0; i < entries.size(); ++i) {
            const size_t next = spec->type == BPF_MAP_TYPE_STACK ? entries.size() - 1 - i : i;  // The top is first.
            try {
                put(maps, map, entries[next]);
            } catch (const Error& error) {
                throw Error(place_of(*spec, next), error.what());
            }
        }
    }
}

Lines SavedReport::differences(const Report& report) const {
    const Json found = outline_of(report);
    const Json zero = 0;
    Lines lines;
    for (const auto& [part, expected] : json_->items()) {
        if (part != "events") {
            compare(part, expected, found.value(part, Json()), part == "verdicts" ? &zero : nullptr, lines);
            continue;
        }
        for (const auto& [map, events] : expected.items())
            compare("events." + map, events, found[part].value(map, Json::array()), nullptr, lines);
        for (const auto& [map, events] : found[part].items())
            if (!expected.contains(map)) compare("events." + map, Json::array(), events, nullptr, lines);
    }
    for (const MapContents& expected : maps_) {
        const auto is_it = [&](const MapContents& map) { return map.spec->name == expected.spec->name; };
        compare(expected, *std::ranges::find_if(report.maps, is_it), report.types, lines);
    }
    return lines;
}

}  // namespace weir
