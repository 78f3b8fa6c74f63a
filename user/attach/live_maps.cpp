#include "user/attach/live_maps.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "user/attach/kernel_objects.hpp"
#include "user/object/assignments.hpp"
#include "user/object/json_writer.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

constexpr size_t json_chunk = 64 << 10;

bool is_real(const MapSpec& map) { return !map.is_template && map_kind(map.type); }

/// A trie's key is a length in bits and then an address, whose later bits do not count.
bool is_same_prefix(Bytes entry, Bytes key) {
    const auto length = load<uint32_t>(entry.data());
    const size_t whole = sizeof length + length / 8;
    return std::ranges::equal(entry.first(whole), key.first(whole)) &&
           (length % 8 == 0 || (entry[whole] ^ key[whole]) >> (8 - length % 8) == 0);
}

/// What the entry with just that key holds, or else zeros.
std::vector<uint8_t> own_value(const KernelMap& map, Bytes key) {
    std::vector<uint8_t> own(map.spec().value_size);
    const auto found = key.empty() ? std::nullopt : map.get(key);
    if (!found || map.spec().type != BPF_MAP_TYPE_LPM_TRIE) return found.value_or(own);
    // That may have been a shorter prefix.
    map.for_each([&](Bytes entry, Bytes value) {
        if (is_same_prefix(entry, key)) own.assign(value.begin(), value.end());
    });
    return own;
}

/// Writing the whole value back would undo what programs have done to the other variables since it was read.
void write_changes(const MapSpec& spec, int map, Bytes before, Bytes after) {
    void* const memory = mmap(nullptr, after.size(), PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);
    if (memory == MAP_FAILED) throw system_error("map " + spec.name);
    for (size_t first = 0; first < after.size(); ++first) {
        const size_t end =
            std::mismatch(after.begin() + first, after.end(), before.begin() + first, std::not_equal_to()).first -
            after.begin();
        std::copy(after.begin() + first, after.begin() + end, static_cast<uint8_t*>(memory) + first);
        first = end;
    }
    munmap(memory, after.size());
}

}  // namespace

KernelMaps open_maps(const attach::Description& description) {
    std::vector<Descriptor> maps;
    for (MapIndex index = 0; const MapSpec& spec : *description.maps) {
        const uint32_t id = description.map_ids[index++];
        const Descriptor& map = maps.emplace_back(is_real(spec) ? attach::open_map(id) : Descriptor());
        if (!is_real(spec)) continue;
        if (!map) throw Error("map " + spec.name, "its attachment has just ended");
        // The kernel copies as many bytes as the map really has.
        const bpf_map_info info = attach::map_info(map.get());
        if (info.type != spec.type || info.key_size != spec.key_size || info.value_size != spec.value_size)
            throw Error("map " + spec.name, "it is not as its attachment describes it");
    }
    return {*description.maps, std::move(maps), description.types.get()};
}

bool LiveMaps::is_listed(MapIndex index) const {
    return is_real(maps_.specs()[index]) && !description_.oversight.is_weirs(index);
}

void LiveMaps::require_sight(const MapSpec& map) const {
    if (withholds(map))
        throw Error("map " + map.name, "it is withheld, as it may hold secrets",
                    description_.oversight.secrecy.remedy_for(map.name));
}

std::optional<Accounts> LiveMaps::accounts() const {
    const Oversight& oversight = description_.oversight;
    if (!oversight.ledger) return std::nullopt;
    return oversight.accounts_in(contents(*oversight.ledger).entries.at(0).value);
}

std::vector<MapIndex> LiveMaps::usual() const {
    std::vector<MapIndex> indices;
    for (MapIndex index = 0; index < maps_.specs().size(); ++index)
        if (const MapSpec& map = maps_.specs()[index];
            is_listed(index) && !map.frozen && !carries_events(map) && !withholds(map))
            indices.push_back(index);
    return indices;
}

MapIndex LiveMaps::named(std::string_view name) const {
    std::vector<std::string_view> names;
    for (MapIndex index = 0; index < maps_.specs().size(); ++index)
        if (is_listed(index) && names.emplace_back(maps_.specs()[index].name) == name) return index;
    throw Error(description_.name, fmt::format("has no map {}", name),
                names.empty() ? "it has none" : fmt::format("it has {}", fmt::join(names, ", ")));
}

void LiveMaps::for_each(MapIndex index, bool may_empty, const Map::Visitor& visit) const {
    const KernelMap map = maps_[index];
    require_sight(map.spec());
    const uint32_t type = map.spec().type;
    if (type == BPF_MAP_TYPE_XSKMAP || type == BPF_MAP_TYPE_CGROUP_ARRAY) return;  // The kernel does not tell.
    if (may_empty || !(map_kind(type)->uses & queues)) return map.for_each(visit);
    if (const auto next = map.get({})) visit({}, *next);
}

MapContents::Entry LiveMaps::entry_of(const MapSpec& spec, Bytes key, Bytes value) const {
    if (!has_members(spec)) return {{key.begin(), key.end()}, {value.begin(), value.end()}};
    const auto id = load<uint32_t>(value.data());
    std::string member = fmt::format("id {}", id);  // Another tool put it there.
    for (MapIndex index = 0; spec.inner && index < description_.map_ids.size(); ++index)
        if (description_.map_ids[index] == id) member = maps_.specs()[index].name;
    for (const auto& program : description_.programs)
        if (!spec.inner && program.id == id) member = program.name;
    return {{key.begin(), key.end()}, {}, std::move(member)};
}

MapContents LiveMaps::contents(MapIndex index, bool may_empty) const {
    MapContents map{&maps_.specs()[index]};
    for_each(index, may_empty, [&](Bytes key, Bytes value) { map.entries.push_back(entry_of(*map.spec, key, value)); });
    return map;
}

void LiveMaps::write_json(std::span<const MapIndex> indices, bool on_one_line, const Write& write) const {
    const std::string line = on_one_line ? "" : "\n";
    std::string text = "{";
    if (const auto ledger = accounts()) {
        nlohmann::ordered_json parts = to_json(*ledger);
        for (const Withheld& one : withheld()) parts["withheld"].push_back(one.map);
        text = compact(parts);
        text.back() = ',';
    }
    text += R"("maps":{)";
    for (const MapIndex& index : indices) {
        const MapSpec& spec = maps_.specs()[index];
        const JsonWriter keys(key_format(maps_.types(), spec));
        const JsonWriter values(value_format(maps_.types(), spec));
        const std::string opening = ',' + line + (spec.key_size > 0 ? R"({"key":)" : "{");
        const std::string_view middle = spec.key_size > 0 ? R"(,"value":)" : R"("value":)";
        text += fmt::format("{}{}{}:[", &index == indices.data() ? "" : ",", line, compact(spec.name));
        bool is_first = true;
        for_each(index, false, [&](Bytes key, Bytes value) {
            text.append(opening, std::exchange(is_first, false));
            if (!key.empty()) keys.append(text, key);
            text += middle;
            has_members(spec) ? void(text += compact(entry_of(spec, key, value).member)) : values.append(text, value);
            text += '}';
            if (text.size() < json_chunk) return;
            write(text);
            text.clear();
        });
        text += ']';
    }
    write(text + line + "}}\n");
}

std::vector<uint8_t> LiveMaps::key_from(const MapSpec& spec, Words key) const {
    if (carries_events(spec)) throw Error("map " + spec.name, "it carries events, and has no entries");
    if (key.empty() && spec.key_size > 0 && (!is_array(spec) || spec.max_entries != 1))
        throw Error("map " + spec.name, "no entry is named", "give its --key");
    if (!key.empty() && spec.key_size == 0) throw Error("map " + spec.name, "it has no keys", "leave out --key");
    std::vector<uint8_t> bytes(spec.key_size);
    assign(key_format(maps_.types(), spec), key, bytes);
    return bytes;
}

const MapSpec& LiveMaps::changeable(MapIndex index) const {
    const MapSpec& spec = maps_.specs()[index];
    if (spec.frozen)
        throw Error("map " + spec.name, "it is constant", "give new values with weir attach --replace --set");
    if (has_members(spec))
        throw Error("map " + spec.name, "it holds programs or maps", "give new ones with weir attach --replace --maps");
    return spec;
}

MapContents LiveMaps::entry(MapIndex index, Words key) const {
    MapContents map{&maps_.specs()[index]};
    require_sight(*map.spec);
    const std::vector<uint8_t> bytes = key_from(*map.spec, key);
    if (const auto value = maps_[index].get(bytes)) map.entries.push_back(entry_of(*map.spec, bytes, *value));
    return map;
}

void LiveMaps::set(MapIndex index, Words key, Words value) const {
    const MapSpec& spec = changeable(index);
    const KernelMap map = maps_[index];
    const std::vector<uint8_t> bytes = key_from(spec, key);
    const std::vector<uint8_t> before = own_value(map, bytes);
    std::vector<uint8_t> after = before;
    assign(value_format(maps_.types(), spec), value, after);
    const int descriptor = maps_.descriptors()[index];
    if (spec.is_global_data && key.empty() && (attach::map_info(descriptor).map_flags & BPF_F_MMAPABLE))
        write_changes(spec, descriptor, before, after);
    else
        map.set(bytes, after);
}

bool LiveMaps::erase(MapIndex index, Words key) const {
    const MapSpec& spec = changeable(index);
    return maps_[index].erase(key_from(spec, key)) || withholds(spec);
}

}  // namespace weir
