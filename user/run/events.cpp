#include "user/run/events.hpp"

#include <fmt/format.h>
#include <linux/bpf.h>

#include <algorithm>
#include <set>

#include "user/object/values.hpp"
#include "vm/base/error.hpp"

namespace weir {
namespace {

TypeId type_named(const Types* types, std::string_view name) {
    if (name.starts_with("struct ")) name.remove_prefix(name.find(' ') + 1);
    for (TypeId id = 1; types && id < types->count(); ++id)
        if ((*types)[id].name == name && types->plain(id).size > 0 && (*types)[id].kind != BtfType::Kind::variable)
            return id;
    return 0;
}

/// The struct that global pointers point to, if there is just one. Such a pointer is how a type is kept for this use.
TypeId kept_type(const Types& types) {
    std::set<const BtfType*> structs;
    TypeId last = 0;
    for (TypeId id = 1; id < types.count(); ++id) {
        if (types[id].kind != BtfType::Kind::variable) continue;
        const BtfType& pointer = types.plain(types[id].target);
        if (pointer.kind != BtfType::Kind::pointer || !types.plain(pointer.target).has_fields()) continue;
        last = pointer.target;
        structs.insert(&types.plain(last));
    }
    return structs.size() == 1 ? last : 0;
}

}  // namespace

ValueFormat Event::format(const Types* types) const {
    return {types, type, static_cast<uint32_t>(value.size()), map->name};
}

std::string Event::to_text(const Types* types) const {
    return fmt::format("{}: {}{}{:02x}", printable(map->name), format(types).to_text(value),
                       rest.empty() ? "" : " then ", fmt::join(rest, ""));
}

EventTypes::EventTypes(const Maps& maps, const Types* types, std::span<const std::string> named) : types_(types) {
    // A perf event array's own value is the descriptor of an event, so only a struct can mean more than that.
    for (const MapSpec& map : maps) {
        if (!carries_events(map)) continue;
        const bool is_declared = types_ && types_->plain(map.value_type).has_fields();
        by_map_[map.name] = is_declared ? map.value_type : 0;
    }
    if (types_ && by_map_.size() == 1 && by_map_.begin()->second == 0) by_map_.begin()->second = kept_type(*types_);
    for (const std::string_view setting : named) {
        const std::string place = fmt::format("--event {}", setting);
        const size_t equals = setting.find('=');
        if (equals == setting.npos) throw Error(place, "there is no type", "write MAP=TYPE");
        const auto map = by_map_.find(setting.substr(0, equals));
        if (map == by_map_.end()) throw Error(place, "the object has no ring buffer or perf event array of that name");
        map->second = type_named(types_, setting.substr(equals + 1));
        if (map->second == 0)
            throw Error(place, "the object's BTF has no such type",
                        "compile with -g, and declare a global pointer to the type so that clang keeps it");
    }
}

Event EventTypes::decode(uint64_t packet, const MapSpec& map, Bytes bytes) const {
    const auto found = by_map_.find(map.name);
    const TypeId type = found != by_map_.end() ? found->second : 0;
    if (type == 0 || bytes.size() < types_->plain(type).size) return {packet, &map, 0, {bytes.begin(), bytes.end()}};
    const Bytes value = bytes.first(types_->plain(type).size);
    Bytes rest = bytes.subspan(value.size());
    if (map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY && rest.size() < 8) rest = {};  // The kernel's padding.
    return {packet, &map, type, {value.begin(), value.end()}, {rest.begin(), rest.end()}};
}

}  // namespace weir
