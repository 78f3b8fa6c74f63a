#include "user/attach/description.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "user/attach/kernel_objects.hpp"
#include "user/object/bare_types.hpp"
#include "user/object/field.hpp"
#include "user/policy/policy_file.hpp"
#include "vm/base/error.hpp"

namespace weir::attach {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* description_name = "weir_about";

/// Calls `visit` with the name and the member of each plain part of a spec that is kept.
void for_each_part(auto& map, const auto& visit) {
    visit("name", map.name);
    visit("type", map.type);
    visit("key_size", map.key_size);
    visit("value_size", map.value_size);
    visit("max_entries", map.max_entries);
    visit("is_template", map.is_template);
    visit("is_global_data", map.is_global_data);
    visit("frozen", map.frozen);
    visit("key_type", map.key_type);
    visit("value_type", map.value_type);
}

void add_layout(std::string& text, const object::Field& field) {
    const BtfType& type = field.type();
    text += fmt::format("({} {} {} {} {} {} {}", field.name, field.bit_offset, field.bits(),
                        static_cast<int>(type.kind), type.is_signed, field.is_big_endian(), type.count);
    if (type.kind == BtfType::Kind::array && type.count > 0) add_layout(text, field.element(0));
    if (type.has_fields())
        for (const Member& member : type.members) add_layout(text, field.member(member));
    text += ')';
}

Json oversight_json(const Oversight& oversight) {
    Json json = {{"labels", oversight.map_labels}, {"guarded", Json::array()}};
    if (oversight.policy) json["policy"] = text_of(*oversight.policy);
    if (oversight.ledger) json["ledger"] = *oversight.ledger;
    for (const auto& [program, instruction, file, line, text] : oversight.guarded_lines)
        json["guarded"].push_back({program, instruction, file, line, text});
    return json;
}

Oversight parse_oversight(const Json& json, const Maps& maps) {
    Oversight oversight;
    json.at("labels").get_to(oversight.map_labels);
    for (const Json& at : json.at("guarded"))
        oversight.guarded_lines.push_back({at.at(0), at.at(1), at.at(2), at.at(3), at.at(4)});
    if (!json.contains("ledger")) return oversight;
    const MapIndex ledger = oversight.ledger.emplace(json.at("ledger").get<MapIndex>());
    if (ledger >= maps.size() || maps[ledger].value_size < Ledger::offset_of_stop(oversight.guarded_lines.size()))
        throw Error(description_name, "it lacks its ledger");
    if (!json.contains("policy")) return oversight;
    if (oversight.map_labels.size() != maps.size()) throw Error(description_name, "it lacks a map's label");
    oversight.policy = policy_from(Setting::parse(json.at("policy").get<std::string>(), description_name));
    oversight.secrecy = secrecy_of(*oversight.policy, maps, oversight.map_labels);
    return oversight;
}

Description parse_description(const Json& json, Bytes btf) {
    Description description{.name = json.at("name"),
                            .source = json.at("source"),
                            .target = json.at("target"),
                            .reach = {json.at("tail_calls"), json.at("changes_packet")}};
    for (const Json& program : json.at("programs")) description.programs.push_back({program.at(0), program.at(1)});
    Maps maps;
    for (const Json& entry : json.at("maps")) {
        MapSpec& map = maps.emplace_back();
        for_each_part(map, [&](const char* name, auto& part) { entry.at(name).get_to(part); });
        if (entry.contains("inner")) map.inner = entry.at("inner").get<MapIndex>();
        description.map_ids.push_back(entry.at("id"));
        description.definitions.push_back(entry.at("definition"));
    }
    if (!btf.empty()) description.types = types_from_btf(btf, maps, description_name);
    const TypeId type_count = description.types ? description.types->count() : 1;
    for (const MapSpec& map : maps)
        if (std::max(map.key_type, map.value_type) >= type_count) throw Error(description_name, "it lacks a type");
    if (description.programs.empty()) throw Error(description_name, "it names no program");
    description.oversight = parse_oversight(json.at("oversight"), maps);
    description.maps = std::make_shared<const Maps>(std::move(maps));
    return description;
}

}  // namespace

Reach reach_of(std::span<const Verified> programs) {
    return {programs.front().facts().tail_calls,
            std::ranges::any_of(programs, [](const Verified& program) { return program.facts().changes_packet; })};
}

Descriptor Description::store() const {
    Json json = {{"name", name},
                 {"source", source},
                 {"target", target},
                 {"tail_calls", reach.tail_calls},
                 {"changes_packet", reach.changes_packet},
                 {"oversight", oversight_json(oversight)},
                 {"programs", Json::array()},
                 {"maps", Json::array()}};
    for (const Loaded& program : programs) json["programs"].push_back({program.name, program.id});
    for (MapIndex index = 0; const MapSpec& map : *maps) {
        Json entry = {{"id", map_ids[index]}, {"definition", definitions[index]}};
        for_each_part(map, [&](const char* key, const auto& part) { entry[key] = part; });
        if (map.inner) entry["inner"] = *map.inner;
        json["maps"].push_back(std::move(entry));
        ++index;
    }
    std::string bytes = json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\0';
    if (types) bytes.append(types->btf().begin(), types->btf().end());
    Descriptor map = create_map(BPF_MAP_TYPE_ARRAY, description_name, bytes.size());
    write_entry(map.get(), 0, bytes.data());
    return map;
}

Description Description::read(int map) try {
    const bpf_map_info info = map_info(map);
    if (info.type != BPF_MAP_TYPE_ARRAY) throw Error(description_name, "it is not an array");
    std::string bytes(info.value_size, '\0');
    read_entry(map, 0, bytes.data());
    const std::string_view text = bytes.c_str();
    return parse_description(Json::parse(text), bytes_of(bytes).subspan(std::min(text.size() + 1, bytes.size())));
} catch (const Json::exception& error) {
    throw Error(description_name, error.what(), "use the weir that attached it");
}

uint64_t definition_of(const MapSpec& map, const Types* types) {
    std::string text = fmt::format("{} {} {} {} {} {} {} ", map.name, map.type, map.key_size, map.value_size,
                                   map.max_entries, map.flags, map.lock_offset.value_or(UINT32_MAX));
    for (const ValueFormat& format : {key_format(types, map), value_format(types, map)})
        if (format.type != 0) add_layout(text, {*types, format.type});
    text.append(map.data.begin(), map.data.end());
    text.resize(text.find_last_not_of('\0') + 1);
    return std::hash<std::string>()(text);
}

}  // namespace weir::attach
