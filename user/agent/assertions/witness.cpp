#include "user/agent/assertions/witness.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "user/agent/assertions/formula_tokens.hpp"
#include "user/object/assertion_records.hpp"
#include "user/object/pipeline_code.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

/// The tally must stay within reach of an instruction's offset.
constexpr size_t max_tallied_maps = 256;

void require_twin(const Program& program, const Habits& habits, const std::vector<MapTerms>& maps,
                  std::string_view place) {
    const auto refuse = [&](std::string_view why) {
        throw Error(place, fmt::format("{} cannot have a twin, since {}", program.name, why),
                    "assert a relation between its counts instead");
    };
    if (!habits.against_twin.empty()) refuse(habits.against_twin);
    if (std::holds_alternative<Refusal>(verify(program, {.verdicts = observes})))
        refuse("it does more than watch packets");
    for (const MapIndex map : habits.changed)
        if (maps[map].role >= MapTerms::Role::meeting || (*program.maps)[map].is_template)
            refuse(fmt::format("it changes {}, which is not its alone", maps[map].name));
}

/// Returns where each of the twin's maps is.
std::vector<MapIndex> add_twin_maps(const Habits& habits, Maps& specs, std::vector<MapTerms>& maps) {
    std::vector<MapIndex> places(specs.size());
    for (MapIndex index = 0; index < places.size(); ++index) {
        places[index] = habits.changed.contains(index) ? specs.size() : index;
        if (places[index] == index) continue;
        MapSpec& spec = specs.emplace_back(MapSpec(specs[index]));
        spec.name = (spec.name.starts_with('.') ? "twin" : "twin.") + spec.name;
        spec.pinned = false;
        maps.push_back({.name = spec.name,
                        .role = MapTerms::Role::local,
                        .key_size = spec.key_size,
                        .value_size = spec.value_size,
                        .numbers = maps[index].numbers,
                        .twin_of = index});
    }
    return places;
}

Witnesses witnesses_for(const std::vector<AssertionText>& texts, Witnesses wanted) {
    for (const AssertionText& text : texts) {
        for (FormulaTokens tokens(text.text, text.place); !tokens.next().empty();) {
            const std::string_view name = tokens.take();
            if (tokens.next() != "(") continue;
            wanted.keys |= name == "misplaced";
            const bool counts = name == "misplaced" || name == "runs" || name == "overlaps" || name == "counted" ||
                                name == "stored" || name == "refused";
            if (!counts && name != "twin") continue;
            (counts ? wanted.tally : wanted.twin) = true;
            if (wanted.place.empty() || !counts) wanted.place = text.place;
        }
    }
    return wanted;
}

void add_witnesses(const Witnesses& wanted, ProgramFile& file, std::vector<MapTerms>& maps) try {
    if (!wanted.tally && !wanted.twin) return;
    Object::Entry& entry = file.object.programs.front();
    Habits habits = habits_of(entry.program);
    Maps specs = *file.object.maps;
    const object::Renumbering same{add_twin_maps({}, specs, maps)};
    object::Renumbering twin;
    std::vector<object::StageCode> stages{{file, entry, same}};
    if (wanted.twin) {
        require_twin(entry.program, habits, maps, wanted.place);
        for (MapIndex index = 0; index < specs.size(); ++index)
            if (holds_assertions(specs[index].name)) habits.changed.insert(index);
        twin.maps = add_twin_maps(habits, specs, maps);
        stages.push_back({file, entry, twin});
    }
    if (specs.size() > max_tallied_maps) throw Error(wanted.place, "the agent has too many maps for this");
    if (wanted.tally) add_tally_map(habits, wanted.keys, specs, maps);

    Object::Entry whole = object::chain(stages);
    if (whole.refusal) throw Refusal(*whole.refusal);
    whole.functions.clear();
    entry = std::move(whole);
    file.object.maps = std::make_shared<const Maps>(std::move(specs));
    for (Object::Entry& each : file.object.programs) each.program.maps = file.object.maps;
    if (wanted.tally) entry.program = with_tally(entry.program, maps.back());
} catch (const Refusal& refusal) {
    throw Error(wanted.place, "this needs code that the program cannot take: " + refusal.cause, refusal.remedy);
}

}  // namespace

void add_assertions(const std::vector<AssertionText>& texts, Cargo& cargo, Charter& charter, const Witnesses& wanted) {
    add_witnesses(witnesses_for(texts, wanted), cargo.file, charter.maps);
    for (MapTerms& map : charter.maps)
        if (holds_assertions(map.name)) map.numbers.clear();  // They are reviewed host by host, and never merged.
    charter.assertions = compile_assertions(texts, cargo.file.object, charter.maps);
}

}  // namespace weir::agent
