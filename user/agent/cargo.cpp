// A cargo is what hosts need, and then a blob of notes for people, which hosts pass over.

#include "user/agent/cargo.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/cargo_notes.hpp"
#include "user/agent/images.hpp"
#include "user/object/map_table.hpp"
#include "user/policy/proof_book.hpp"

namespace weir::agent {

template <>
struct Foreign<MapSpec::Member> {
    static auto fields(auto& member) { return std::tie(member.key, member.name); }
};

/// No agent's map is pinned, and its types are among the notes.
template <>
struct Foreign<MapSpec> {
    static auto fields(auto& map) {
        return std::tie(map.name, map.type, map.key_size, map.value_size, map.max_entries, map.flags, map.inner,
                        map.is_template, map.members, map.is_global_data, map.data, map.frozen, map.lock_offset);
    }
};

namespace {

constexpr Format cargo_format{"WEIRCODE", "an agent's programs"};
constexpr size_t max_cargo_programs = 256;
/// A host keeps buffers for each, and for a perf event array on every CPU, which `max_memory` does not count.
constexpr ptrdiff_t max_cargo_streams = 16;
constexpr size_t max_cargo_members = 1 << 16;  ///< Of all its maps together.

struct PackedProgram {
    std::string name, section, hook;
    Duty duty;
    Blob slots;
    WEIR_FIELDS(name, section, hook, duty, slots)
};

struct PackedCargo {
    bool is_elf = false;
    std::string licence;
    Maps maps;
    std::vector<PackedProgram> programs;
    State contents;
    Blob proofs;
    Blob notes;
    WEIR_FIELDS(is_elf, licence, maps, programs, contents, proofs, notes)
};

/// As the object reader leaves it.
bool is_displayable(std::string_view text) {
    return text.size() <= object::longest_string && object::displayed(text) == text;
}

template <class Named>
std::set<std::string_view> distinct_names(const std::vector<Named>& all, std::string_view kind) {
    std::set<std::string_view> names;
    for (const Named& one : all) {
        require_of_cargo(!one.name.empty() && is_displayable(one.name), "a {} has no name, or no readable one", kind);
        require_of_cargo(names.insert(one.name).second, "more than one {} is called {}", kind, one.name);
    }
    return names;
}

void check_map_terms(const MapSpec& map, const MapTerms& terms) {
    require_of_cargo(!map.name.starts_with("weir."), "the map {} has a name that weir keeps for its own", map.name);
    require_of_cargo(map_kind(map.type), "the map {} is of type {}, which weir does not model", map.name, map.type);
    const auto shape = [](const auto& one) { return std::tie(one.name, one.key_size, one.value_size); };
    require_of_cargo(shape(map) == shape(terms), "the map {} is not as the charter describes it", map.name);
    for (const char* flaw : {object::flaw_in_layout(map), why_not(terms.role, map)})
        require_of_cargo(!flaw, "the map {}: {}", map.name, flaw);
    const bool needs_place = terms.role == MapTerms::Role::cabinet || terms.role == MapTerms::Role::meeting;
    require_of_cargo(terms.place.empty() ? !needs_place : is_name(terms.place), "the map {} names no place", map.name);
}

/// Maps are nested and filled as the object reader does it, and so under its checks.
Maps checked_maps(Maps maps, const std::set<std::string_view>& programs, const Charter& charter) {
    require_of_cargo(maps.size() <= object::MapTable::max_maps, "there are over {} maps", +object::MapTable::max_maps);
    require_of_cargo(std::ranges::count_if(maps, carries_events) <= max_cargo_streams, "over {} maps carry events",
                     max_cargo_streams);
    require_of_cargo(maps.size() == charter.maps.size(), "their maps are not those of the charter");
    object::MapTable table(cargo_place);
    table.maps = std::move(maps);
    const std::set<std::string_view> names = distinct_names(table.maps, "map");
    size_t members = 0;
    for (MapIndex index = 0; index < table.maps.size(); ++index) {
        MapSpec& map = table.maps[index];
        check_map_terms(map, charter.maps[index]);
        require_of_cargo(object::holds_maps(map) ? map.inner && *map.inner < table.maps.size() : !map.inner,
                         "the map {} has no model for its members, or one that it cannot have", map.name);
        if (map.inner) table.nest(index, *map.inner);
        members += map.members.size();
        require_of_cargo(members <= max_cargo_members, "their maps hold over {} programs or maps", max_cargo_members);
        for (const auto& [key, name] : std::exchange(map.members, {})) {
            require_of_cargo(has_members(map) && (map.inner ? names : programs).contains(name),
                             "the map {} has a member that is not there", map.name);
            table.add_member(index, key, name);
        }
    }
    return std::move(table.maps);
}

void check_contents(const State& contents, const Maps& maps) {
    for (const auto& [index, image] : contents) {
        require_of_cargo(index < maps.size(), "there are entries for a map that is not there");
        const MapSpec& map = maps[index];
        require_of_cargo(holds_entries(map) && !map.is_global_data, "the map {} cannot start with entries", map.name);
        entries_for(map, image);
    }
}

void check_duties(const Cargo& cargo) {
    using enum Duty::Kind;
    const std::vector<Object::Entry>& programs = cargo.file.object.programs;
    const Maps& maps = cargo.maps();
    const Program& first = programs.front().program;
    std::set<std::pair<Duty::Kind, uint32_t>> taken;
    for (size_t index = 0; index < programs.size(); ++index) {
        const auto [kind, map] = cargo.duties[index];
        const Program& program = programs[index].program;
        const auto require = [&](bool holds, std::string_view cause) {
            require_of_cargo(holds, "{} {}", program.name, cause);
        };
        const auto holds_it = [&](const MapSpec& one) {
            return !one.inner && std::ranges::count(one.members, program.name, &MapSpec::Member::name) != 0;
        };
        require((kind == packets) == (index == 0), "is out of its place, since packets enter at the first program");
        require(program.hook == (kind <= tail_call ? first.hook : &xdp_hook),
                "is for a hook that does not fit its duty");
        require(kind == sifting ? map < maps.size() && holds_entries(maps[map]) : map == 0,
                "names a map that it cannot sift");
        require(kind == tail_call || taken.emplace(kind, map).second, "has the same duty as another program");
        require(kind == packets || std::ranges::any_of(maps, holds_it) == (kind == tail_call),
                "is in a program array and is not for tail calls, or the other way round");
        require(program.name != first.name + ".entry", "has a name that weir keeps for its own");
    }
}

Cargo code_of(PackedCargo& packed, const Charter& charter) {
    require_of_cargo(!packed.programs.empty() && packed.programs.size() <= max_cargo_programs,
                     "there is no program, or over {}", max_cargo_programs);
    require_of_cargo(is_displayable(packed.licence), "the licence cannot be read");
    require_of_cargo(packed.proofs.size() <= ProofBook::max_size, "the proofs are over {} bytes", +ProofBook::max_size);
    const auto maps = std::make_shared<const Maps>(
        checked_maps(std::move(packed.maps), distinct_names(packed.programs, "program"), charter));
    check_contents(packed.contents, *maps);

    Cargo cargo{
        .file = {.name = charter.name, .is_elf = packed.is_elf, .object = {.maps = maps, .licence = packed.licence}},
        .proofs = std::move(packed.proofs),
        .contents = std::move(packed.contents)};
    size_t slots = 0;
    for (const auto& [name, section, hook, duty, code] : packed.programs) {
        slots += code.size() / sizeof(Slot);
        require_of_cargo(slots <= max_program_size, "they come to over {} instructions", max_program_size);
        require_of_cargo(!code.empty() && hook_named(hook) && is_displayable(section),
                         "{} has no code, no hook or no readable section", name);
        cargo.file.object.programs.push_back(
            {section, {.name = name, .hook = hook_named(hook), .slots = slots_from(code, cargo_place), .maps = maps}});
        cargo.duties.push_back(duty);
    }
    check_duties(cargo);
    return cargo;
}

}  // namespace

bool holds_entries(const MapSpec& map) {
    const MapKind* kind = map_kind(map.type);
    return kind && kind->uses & (updates | queues) && !map.frozen && !map.is_template;
}

bool Cargo::can_steer() const {
    return std::ranges::any_of(duties, [](const Duty& duty) {
        return duty.kind == Duty::Kind::arrival || duty.kind == Duty::Kind::departure;
    });
}

const char* why_not(MapTerms::Role role, const MapSpec& map) {
    if (role == MapTerms::Role::local) return nullptr;
    if (map.frozen) return "it holds constants, so it can only be local";
    if (carries_events(map) && !map.is_template)
        return role == MapTerms::Role::result ? nullptr : "it carries events, so it can only be a result, or local";
    return holds_entries(map) ? nullptr : "what it holds means something to one host alone, so it can only be local";
}

Blob encode_cargo(const Cargo& cargo) {
    const Object& object = cargo.file.object;
    PackedCargo packed{cargo.file.is_elf, object.licence, *object.maps,        {},
                       cargo.contents,    cargo.proofs,   notes_on(cargo.file)};
    for (const MapSpec& map : packed.maps)
        if (map.pinned)
            throw Error(cargo.file.name, fmt::format("the map {} asks to be pinned, and no agent's can be", map.name),
                        "remove its pinning");
    for (size_t index = 0; const Object::Entry& entry : object.programs) {
        const Program& program = entry.program;
        const auto* code = reinterpret_cast<const uint8_t*>(program.slots.data());
        packed.programs.push_back({program.name, entry.section, std::string(program.hook->name),
                                   cargo.duties.at(index++), Blob(code, code + program.slots.size() * sizeof(Slot))});
    }
    return cargo_format.write(packed);
}

Cargo read_code(Bytes cargo, const Charter& charter) {
    auto packed = cargo_format.read<PackedCargo>(cargo, cargo_place);
    return code_of(packed, charter);
}

Cargo read_cargo(Bytes cargo, const Charter& charter) {
    auto packed = cargo_format.read<PackedCargo>(cargo, cargo_place);
    Cargo whole = code_of(packed, charter);
    add_notes(whole.file, packed.notes);
    return whole;
}

}  // namespace weir::agent
