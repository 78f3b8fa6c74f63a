#include "user/agent/cargo_notes.hpp"

#include <linux/btf.h>

#include <algorithm>

#include "user/object/bare_types.hpp"
#include "user/object/map_table.hpp"

namespace weir::agent {

template <>
struct Foreign<SourceLine> {
    static auto fields(auto& line) { return std::tie(line.file, line.text); }
};

namespace {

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

Blob notes_on(const ProgramFile& file) { return encode(NoteTaker().take(file)); }

void add_notes(ProgramFile& file, Bytes encoded) {
    auto notes = decode<CargoNotes>(encoded, cargo_place);
    Object& object = file.object;
    require_of_cargo(notes.runs.size() == object.programs.size(), "the source lines are not those of the programs");
    add_types(object, notes);
    file.name = object::displayed(notes.file);
    file.text = std::move(notes.text);
    for (SourceLine& line : notes.sources) line = {object::displayed(line.file), object::displayed(line.text)};
    const auto sources = std::make_shared<const std::vector<SourceLine>>(std::move(notes.sources));
    for (size_t index = 0; Object::Entry & entry : object.programs) {
        entry.program.maps = object.maps;
        entry.program.sources = sources;
        add_origins(entry.program, notes.runs[index++]);
    }
}

}  // namespace weir::agent
