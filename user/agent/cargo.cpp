// A cargo is what hosts need, and then a blob of notes for people, which hosts pass over.

#include "user/agent/cargo.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>
#include <linux/btf.h>

#include <algorithm>

#include "user/agent/images.hpp"
#include "user/object/bare_types.hpp"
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

template <>
struct Foreign<SourceLine> {
    static auto fields(auto& line) { return std::tie(line.file, line.text); }
};

namespace {

constexpr Format cargo_format{"WEIRCODE", "an agent's programs"};
constexpr std::string_view cargo_place = "the agent's programs";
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

/// It has no place for `Origin::is_added`, which exempts an instruction from its bill, or for another instruction's
/// number. So a host's objection and the owner's explanation count instructions alike.
struct SourceRun {
    uint32_t slots = 0;
    uint32_t line = 0, column = 0;
    std::optional<uint32_t> source;
    WEIR_FIELDS(slots, line, column, source)
};

struct CargoNotes {
    std::string file, text;
    Blob btf;
    std::vector<std::pair<TypeId, TypeId>> map_types;  ///< Of each map's key and value.
    std::vector<SourceLine> sources;
    std::vector<std::vector<SourceRun>> runs;  ///< For each program.
    WEIR_FIELDS(file, text, btf, map_types, sources, runs)
};

/// Leaves out the lines that no packed program comes from, and the owner's folders.
class NoteTaker {
public:
    CargoNotes take(const ProgramFile& file) {
        notes_ = {base_name(file.name), file.text};
        if (const auto& types = file.object.types) notes_.btf = without_paths(types->btf());
        for (const MapSpec& map : *file.object.maps) notes_.map_types.emplace_back(map.key_type, map.value_type);
        for (const Object::Entry& entry : file.object.programs) notes_.runs.push_back(runs_of(entry.program));
        return std::move(notes_);
    }

private:
    static std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

    /// Its strings name each source file in full, though no type refers to those. It has been read, so it is sound.
    static Blob without_paths(Bytes original) {
        Blob btf(original.begin(), original.end());
        const auto header = load<btf_header>(btf.data());
        const auto strings = std::span(btf).subspan(size_t{header.hdr_len} + header.str_off, header.str_len);
        for (auto start = strings.begin(); start != strings.end();) {
            const auto end = std::find(start + 1, strings.end(), 0);
            if (end - start > 1 && start[1] == '/') std::fill(start, end, 0);
            start = end;
        }
        return btf;
    }

    std::vector<SourceRun> runs_of(const Program& program) {
        std::vector<SourceRun> runs;
        for (const Origin& origin : program.origins) {
            const SourceRun run{0, origin.line, origin.column, source_of(program, origin)};
            const auto place = [](const SourceRun& one) { return std::tie(one.line, one.column, one.source); };
            if (runs.empty() || place(runs.back()) != place(run)) runs.push_back(run);
            ++runs.back().slots;
        }
        return runs;
    }

    std::optional<uint32_t> source_of(const Program& program, const Origin& origin) {
        if (!origin.source) return std::nullopt;
        const SourceLine& line = (*program.sources)[*origin.source];
        const auto [known, is_new] = indices_.emplace(&line, notes_.sources.size());
        if (is_new) notes_.sources.push_back({base_name(line.file), line.text});
        return known->second;
    }

    CargoNotes notes_;
    std::map<const SourceLine*, uint32_t> indices_;
};

template <class... Arguments>
void require_of_cargo(bool holds, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
    if (!holds) throw Error(cargo_place, fmt::format(cause, std::forward<Arguments>(arguments)...));
}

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

void add_types(Object& object, const CargoNotes& notes) {
    if (notes.btf.empty()) return;
    Maps maps = *object.maps;
    require_of_cargo(notes.map_types.size() == maps.size(), "the types are not those of the maps");
    object.types = types_from_btf(notes.btf, maps, cargo_place);
    const Types& types = *object.types;
    const auto fits = [&](TypeId id, uint32_t size) {
        return id == 0 || (id < types.count() && types[id].size == size);
    };
    for (size_t index = 0; MapSpec & map : maps) {
        std::tie(map.key_type, map.value_type) = notes.map_types[index++];
        require_of_cargo(fits(map.key_type, map.key_size) && fits(map.value_type, map.value_size),
                         "the types of the map {} do not fit it", map.name);
    }
    object.maps = std::make_shared<const Maps>(std::move(maps));
}

void add_origins(Program& program, const std::vector<SourceRun>& runs) {
    for (const auto& [slots, line, column, source] : runs) {
        require_of_cargo(
            slots <= program.slots.size() - program.origins.size() && (!source || *source < program.sources->size()),
            "the source lines of {} do not fit it", program.name);
        for (uint32_t left = slots; left > 0; --left)
            program.origins.push_back({static_cast<uint32_t>(program.origins.size()), line, column, source});
    }
    require_of_cargo(runs.empty() || program.origins.size() == program.slots.size(),
                     "the source lines of {} are cut short", program.name);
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
    PackedCargo packed{cargo.file.is_elf,
                       object.licence,
                       *object.maps,
                       {},
                       cargo.contents,
                       cargo.proofs,
                       encode(NoteTaker().take(cargo.file))};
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
    auto notes = decode<CargoNotes>(packed.notes, cargo_place);
    Object& object = whole.file.object;
    require_of_cargo(notes.runs.size() == object.programs.size(), "the source lines are not those of the programs");
    add_types(object, notes);
    whole.file.name = object::displayed(notes.file);
    whole.file.text = std::move(notes.text);
    for (SourceLine& line : notes.sources) line = {object::displayed(line.file), object::displayed(line.text)};
    const auto sources = std::make_shared<const std::vector<SourceLine>>(std::move(notes.sources));
    for (size_t index = 0; Object::Entry & entry : object.programs) {
        entry.program.maps = object.maps;
        entry.program.sources = sources;
        add_origins(entry.program, notes.runs[index++]);
    }
    return whole;
}

}  // namespace weir::agent
