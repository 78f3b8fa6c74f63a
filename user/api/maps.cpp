// Maps, and the global variables that some of them hold.
#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <cerrno>

#include "user/api/handles.hpp"
#include "vm/base/error.hpp"

namespace weir::api {
namespace {

static_assert(WEIR_SET_NEW == +BPF_NOEXIST && WEIR_SET_EXISTING == +BPF_EXIST);

std::string place_of(const weir_map& map) { return "map " + map.contents.spec().name; }

[[noreturn]] void refuse(weir_status status, std::string_view place, std::string_view cause, std::string_view remedy) {
    throw Failure{status, Error(place, cause, remedy).what()};
}

void require_visible(const weir_map& map) {
    if (map.is_withheld)
        refuse(WEIR_DENIED, place_of(map), "it may hold secrets, so the policy withholds it",
               "if the policy releases or holds it, create the instance with `recipient` or `approve`");
}

Map& for_reading(weir_map* map) {
    not_null(map, "map")->owner.allow_reading();
    require_visible(*map);
    return map->contents;
}

Map& for_changing(weir_map* map) {
    not_null(map, "map")->owner.allow_changing();
    if (map->contents.spec().frozen)
        refuse(WEIR_DENIED, place_of(*map), "it is constant", "give its values in the program's option `set`");
    return map->contents;
}

Bytes checked_bytes(const void* bytes, size_t size, size_t right_size, const char* what) {
    if (size != right_size) misuse(what, fmt::format("its size is {}", size), fmt::format("it must be {}", right_size));
    return {static_cast<const uint8_t*>(size > 0 ? not_null(bytes, what) : bytes), size};
}

/// From what a `Map` answers, which is what the kernel would.
weir_status status_of(int code) {
    switch (-code) {
    case 0: return WEIR_OK;
    case ENOENT: return fail(WEIR_NOT_FOUND, "the map has no such entry");
    case EEXIST: return fail(WEIR_EXISTS, "the map already has that key");
    case E2BIG:
    case ENOSPC: return fail(WEIR_FULL, "the map has no room for that key; raise its max_entries");
    default: return fail(WEIR_MISUSE, "a map of this type does not take that change, key or mode");
    }
}

bool can_delete_any(const Map& map) { return (map.kind().uses & deletes) && !is_array(map.spec()); }

/// Returns the keys that `visit` wants deleted, end to end.
std::vector<uint8_t> visit_entries(weir_map& map, const auto& visit) {
    struct Stopped {};
    const Busy busy(map.owner, Activity::visiting);
    std::vector<uint8_t> unwanted;
    try {
        map.contents.for_each([&](Bytes key, Bytes value) {
            const int answer = visit(key.data(), value.data());
            if (answer == WEIR_CONTINUE) return;
            if (answer == WEIR_STOP) throw Stopped();
            if (answer != WEIR_DELETE) misuse("visit", fmt::format("it returned {}", answer), "return a weir_visit");
            if (!can_delete_any(map.contents)) misuse(place_of(map), "entries of its type cannot be deleted by key");
            unwanted.insert(unwanted.end(), key.begin(), key.end());
        });
    } catch (Stopped) {  // NOLINT(bugprone-empty-catch): a `Map` has no other way to end a visit.
    }
    return unwanted;
}

struct GlobalVariable {
    weir_map* section;
    std::span<uint8_t> bytes;
};

GlobalVariable variable_named(weir_instance& instance, std::string_view name) {
    const Types* const types = instance.loaded->types.get();
    for (weir_map& map : instance.maps) {
        const MapSpec& spec = map.contents.spec();
        if (!types || !spec.is_global_data) continue;
        for (const Member& variable : (*types)[spec.value_type].members)
            if (variable.name == name)
                return {&map, {map.contents.values() + variable.bit_offset / 8, (*types)[variable.type].size}};
    }
    refuse(WEIR_NOT_FOUND, name, "the object has no such global variable", types ? "" : "compile it with -g");
}

}  // namespace
}  // namespace weir::api

weir_status weir_map_named(weir_map** map, weir_instance* instance, const char* name) {
    using namespace weir::api;
    return made(map, [&] {
        const std::string_view wanted = not_null(name, "name");
        std::string names;
        for (weir_map& each : not_null(instance, "instance")->maps) {
            if (each.contents.spec().name == wanted) return &each;
            names += (names.empty() ? "" : ", ") + each.contents.spec().name;
        }
        refuse(WEIR_NOT_FOUND, wanted, "no map of data has that name", names.empty() ? "" : "there are " + names);
    });
}

weir_status weir_map_at(weir_map** map, weir_instance* instance, size_t index) {
    using namespace weir::api;
    return guarded([&] {
        *not_null(map, "map") = nullptr;
        if (index >= not_null(instance, "instance")->maps.size()) return fail(WEIR_NOT_FOUND, "there are no more maps");
        *map = &instance->maps[index];
        return WEIR_OK;
    });
}

weir_map_info weir_map_describe(const weir_map* map) {
    const weir::MapSpec& spec = map->contents.spec();
    return {spec.name.c_str(), map->type_name.c_str(), spec.key_size, spec.value_size, spec.max_entries};
}

weir_status weir_map_get(weir_map* map, const void* key, size_t key_size, void* value, size_t value_size) {
    using namespace weir::api;
    return guarded([&] {
        weir::Map& contents = for_reading(map);
        checked_bytes(value, value_size, contents.spec().value_size, "value");
        const auto found = contents.get(checked_bytes(key, key_size, contents.spec().key_size, "key"));
        if (found) std::ranges::copy(*found, static_cast<uint8_t*>(value));
        return status_of(found ? 0 : -ENOENT);
    });
}

weir_status weir_map_set(weir_map* map, const void* key, size_t key_size, const void* value, size_t value_size,
                         unsigned mode) {
    using namespace weir::api;
    return guarded([&] {
        weir::Map& contents = for_changing(map);
        if (mode > WEIR_SET_EXISTING) misuse("mode", "it is not a weir_set_mode");
        // The host may fill a secret map, but the other modes would tell it which keys are there.
        if (mode != WEIR_SET_ANY) require_visible(*map);
        return status_of(contents.set(checked_bytes(key, key_size, contents.spec().key_size, "key"),
                                      checked_bytes(value, value_size, contents.spec().value_size, "value"), mode));
    });
}

weir_status weir_map_delete(weir_map* map, const void* key, size_t key_size) {
    using namespace weir::api;
    return guarded([&] {
        weir::Map& contents = for_changing(map);
        require_visible(*map);
        return status_of(contents.erase(checked_bytes(key, key_size, contents.spec().key_size, "key")));
    });
}

weir_status weir_map_for_each(weir_map* map, int (*visit)(void* user, const void* key, const void* value), void* user) {
    using namespace weir::api;
    return guarded([&] {
        const size_t key_size = for_reading(map).spec().key_size;
        const std::vector<uint8_t> unwanted = visit_entries(*map, std::bind_front(not_null(visit, "visit"), user));
        for (size_t at = 0; at < unwanted.size(); at += key_size) for_changing(map).erase({&unwanted[at], key_size});
    });
}

weir_status weir_variable_get(weir_instance* instance, const char* name, void* value, size_t size) {
    using namespace weir::api;
    return guarded([&] {
        const auto [section, bytes] = variable_named(*not_null(instance, "instance"), not_null(name, "name"));
        for_reading(section);
        checked_bytes(value, size, bytes.size(), name);
        std::ranges::copy(bytes, static_cast<uint8_t*>(value));
    });
}

weir_status weir_variable_set(weir_instance* instance, const char* name, const void* value, size_t size) {
    using namespace weir::api;
    return guarded([&] {
        const auto [section, bytes] = variable_named(*not_null(instance, "instance"), not_null(name, "name"));
        for_changing(section);
        std::ranges::copy(checked_bytes(value, size, bytes.size(), name), bytes.begin());
    });
}
