#include "user/agent/packing/map_terms.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/images.hpp"
#include "user/agent/packing/numbers.hpp"
#include "user/agent/quantities.hpp"
#include "user/object/values.hpp"
#include "vm/base/error.hpp"
#include "vm/runtime/map.hpp"

namespace weir::agent {
namespace {

Setting::Words role_words() { return {"result", "carried", "local", "cabinet", "meeting", "outbox", "inbox"}; }

std::optional<Setting> find_in(const std::optional<Setting>& table, std::string_view key) {
    return table ? table->find(key) : std::nullopt;
}

MapTerms::Role role_from(const std::optional<Setting>& stated, const MapSpec& map) {
    using enum MapTerms::Role;
    if (!stated) return why_not(result, map) || map.flags & BPF_F_RDONLY_PROG ? local : result;
    const auto role = static_cast<MapTerms::Role>(stated->choice(role_words(), "a role"));
    if (const char* reason = why_not(role, map)) stated->fail(fmt::format("the map {}: {}", map.name, reason));
    return role;
}

std::string place_from(const std::optional<Setting>& table, const MapTerms& terms) {
    using enum MapTerms::Role;
    const auto stated = find_in(table, "place");
    if (stated && terms.role <= local)
        stated->fail(fmt::format("a {} map has no place", name_of(terms.role)), "give it a role such as \"cabinet\"");
    if (stated) return name_from(*stated);
    if (terms.role != cabinet && terms.role != meeting) return {};
    if (!is_name(terms.name)) table->fail(fmt::format("{} cannot name a place", terms.name), "add place = \"NAME\"");
    return terms.name;
}

Blob bytes_from(const std::optional<Setting>& setting, const ValueFormat& format) {
    if (!setting) return Blob(format.size);
    const std::string text = value_text_of(*setting);
    try {
        return format.from_text(text);
    } catch (const Error& error) {
        setting->fail(error.what());
    }
}

/// They go through a real map, which judges each key and puts a stack's values in order.
MapImage contents_from(const Setting& list, const MapSpec& spec, const Types* types) {
    if (spec.is_global_data)
        list.fail("global variables have no entries", "give them values with set = { NAME = VALUE }");
    if (!holds_entries(spec)) list.fail(fmt::format("the map {} cannot start with entries", spec.name));
    const MapStore store(std::make_shared<const Maps>(Maps{spec}));
    Map& map = *store.at(0);
    std::set<Blob> keys;
    for (size_t count = 0; const Setting& entry : list.items()) {
        if (!entry.is_table()) entry.fail("an entry is a table", "write it like { key = 1, value = 2 }");
        entry.allow_only(spec.key_size == 0 ? Setting::Words{"value"} : Setting::Words{"key", "value"});
        const Blob key = spec.key_size == 0 ? Blob() : bytes_from(entry.require("key"), key_format(types, spec));
        if (!key.empty() && !keys.insert(key).second) entry.fail("an earlier entry has that key");
        if (++count > spec.max_entries || map.set(key, bytes_from(entry.find("value"), value_format(types, spec))) != 0)
            entry.fail(fmt::format("the map {} has no place for this entry", spec.name),
                       fmt::format("check its key, and the map's max_entries, which is {}", spec.max_entries));
    }
    return image_in(map);
}

std::vector<Field> numbers_from(const std::optional<Setting>& merge, const MapSpec& map, const Types* types,
                                const MapTerms& terms, const MapImage& contents) {
    const bool is_merged = terms.role != MapTerms::Role::local && !carries_events(map);
    if (merge && !is_merged)
        merge->fail(fmt::format("{} is local, or carries events, so it is never merged", map.name));
    if (!is_merged) return {};
    if (!map.is_global_data) return numbers_of(map, types, entries_in(contents, terms), merge);
    Blob variables = map.data;
    variables.resize(map.value_size);
    return numbers_of(map, types, std::array{ImageEntry{{}, variables}}, merge);
}

void check_tables(const Setting& tables, const Maps& maps) {
    Setting::Words names;
    for (const MapSpec& map : maps)
        if (!map.is_template) names.push_back(map.name);
    for (const Setting& table : tables.members()) {
        if (std::ranges::count(names, "." + table.key()) != 0 && std::ranges::count(names, table.key()) == 0)
            table.fail(fmt::format("there is no map \"{}\"", table.key()),
                       fmt::format("write [maps.\".{}\"]", table.key()));
        if (std::ranges::count(names, table.key()) == 0)
            table.fail(fmt::format("there is no map \"{}\"", table.key()), suggestion(table.key(), names));
        table.allow_only({"role", "merge", "place", "entries"});
    }
}

}  // namespace

std::string_view name_of(MapTerms::Role role) { return role_words()[static_cast<size_t>(role)]; }

std::string value_text_of(const Setting& setting) { return setting.is_text() ? setting.text() : setting.json(); }

std::vector<MapTerms> read_map_terms(const std::optional<Setting>& tables, Cargo& cargo) {
    const Object& object = cargo.file.object;
    if (tables) check_tables(*tables, *object.maps);
    std::vector<MapTerms> all;
    for (const MapSpec& map : *object.maps) {
        const std::optional<Setting> table = find_in(tables, map.name);
        MapTerms terms{map.name, role_from(find_in(table, "role"), map), {}, map.key_size, map.value_size};
        terms.place = place_from(table, terms);
        const auto entries = find_in(table, "entries");
        MapImage contents = entries ? contents_from(*entries, map, object.types.get()) : MapImage();
        terms.numbers = numbers_from(find_in(table, "merge"), map, object.types.get(), terms, contents);
        if (!contents.empty()) cargo.contents[all.size()] = std::move(contents);
        all.push_back(std::move(terms));
    }
    return all;
}

}  // namespace weir::agent
