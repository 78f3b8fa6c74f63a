#include "user/agent/witness.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "user/agent/formula_tokens.hpp"
#include "user/object/assertion_records.hpp"
#include "user/object/pipeline_code.hpp"
#include "vm/base/error.hpp"
#include "vm/program/helper.hpp"
#include "vm/rewrite/editor.hpp"

namespace weir::agent {
namespace witnessing {
namespace {

void note_helper(Habits& habits, const Helper& helper, const Survey& survey, Pc pc) {
    constexpr auto acts = Helper::moves_packet | Helper::changes_packet | Helper::steers_packet;
    if ((helper.traits & acts) || (helper.map_use & (tail_calls | takes_events | takes_records)) ||
        helper.number == BPF_FUNC_trace_printk || helper.number == BPF_FUNC_get_prandom_u32)
        habits.against_twin = fmt::format("it calls bpf_{}", helper.name);
    if (helper.traits & (Helper::reads_clock | Helper::needs_stack)) habits.reads_world = true;
    if (!(helper.map_use & (updates | deletes | queues))) return;
    const bool is_update = helper.number == BPF_FUNC_map_update_elem;
    if (!is_update || survey.constant(pc, r4) != BPF_NOEXIST) habits.commutes = false;
    for (const Value& map : survey.values(pc, r1)) {
        habits.changed.insert(map.subject);
        if (is_update) habits.updated.insert(map.subject);
    }
}

bool only_counts(const Instruction& instruction) {
    const auto* atomic = std::get_if<Atomic>(&instruction);
    return atomic && atomic->op == AtomicOp::add;
}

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

void add_tally_map(Maps& specs, std::vector<MapTerms>& maps) {
    const MapSpec& spec = specs.emplace_back(MapSpec{.name = std::string(tally::map_name),
                                                     .type = BPF_MAP_TYPE_ARRAY,
                                                     .key_size = sizeof(uint32_t),
                                                     .value_size = tally::stored(specs.size()),
                                                     .max_entries = 1,
                                                     .is_global_data = true});
    maps.push_back(
        {.name = spec.name, .role = MapTerms::Role::local, .key_size = spec.key_size, .value_size = spec.value_size});
}

/// It uses r2 to r5, which are free wherever it goes: at the start, after a call, and before an exit.
Program with_tally(const Program& program) {
    const Surveyed proof = surveyed(program);
    Editor editor(Original::of(proof));
    const MapIndex counters = program.maps->size() - 1;
    const auto count = [&](uint32_t offset, int32_t amount = 1) {
        Snippet snippet;
        snippet.add(LoadImmediate{r2, uint64_t{offset} << 32 | counters, LoadImmediate::Source::map_index_value});
        return snippet.set(r3, amount).add_atomically({r2, 0}, r3);
    };
    const Pc alone = editor.new_label();
    editor.on_entry(0).add(count(tally::runs)).add(count(tally::running)).load(r3, {r2, 0});
    editor.on_entry(0).jump_if(r3, Condition::eq, 1, alone).add(count(tally::overlaps)).bind(alone);
    for (const Pc pc : editor.reached()) {
        const Instruction& instruction = proof.verified.code()[pc];
        if (std::holds_alternative<Exit>(instruction) && editor.function_at(pc) == 0)
            editor.before(pc).add(count(tally::running, -1));
        const Helper* helper = helper_called(instruction);
        if (!helper || helper->number != BPF_FUNC_map_update_elem) continue;
        const Value* map = proof.survey.value(pc, r1);
        if (!map) editor.unsupported(pc, "one call updates several maps");
        const Pc failed = editor.new_label(), done = editor.new_label();
        editor.after(pc).jump_if(r0, Condition::ne, 0, failed).add(count(tally::stored(map->subject))).jump(done);
        editor.after(pc).bind(failed).add(count(tally::refused(map->subject))).bind(done);
    }
    Program counted = editor.finish(program.maps);
    for (Pc pc = 0; Origin & origin : counted.origins) origin.instruction = pc++, origin.is_added = false;
    return counted;
}

}  // namespace
}  // namespace witnessing

Witnesses witnesses_for(const std::vector<AssertionText>& texts) {
    Witnesses wanted;
    for (const AssertionText& text : texts) {
        for (FormulaTokens tokens(text.text, text.place); !tokens.next().empty();) {
            const std::string_view name = tokens.take();
            if (tokens.next() != "(") continue;
            const bool counts = name == "runs" || name == "overlaps" || name == "stored" || name == "refused";
            if (!counts && name != "twin") continue;
            (counts ? wanted.tally : wanted.twin) = true;
            if (wanted.place.empty() || !counts) wanted.place = text.place;
        }
    }
    return wanted;
}

Habits habits_of(const Program& program) {
    const Surveyed proof = surveyed(program);
    Habits habits;
    std::set<MapIndex> read;
    for (Pc pc = 0; pc < program.slots.size(); ++pc) {
        if (!proof.survey.is_reached(pc)) continue;
        const Instruction& instruction = proof.verified.code()[pc];
        if (const Helper* helper = helper_called(instruction))
            witnessing::note_helper(habits, *helper, proof.survey, pc);
        for (const Touch& touch : proof.survey.touches(pc)) {
            const Type type = touch.pointer.type;
            if (touch.writes && (type == Type::packet || type == Type::packet_meta))
                habits.against_twin = "it changes packets";
            if (type != Type::map_value || holds_assertions((*program.maps)[touch.pointer.subject].name)) continue;
            if (touch.writes) habits.changed.insert(touch.pointer.subject);
            if (witnessing::only_counts(instruction)) continue;
            read.insert(touch.pointer.subject);
        }
    }
    if (std::ranges::any_of(read, [&](MapIndex map) { return habits.changed.contains(map); })) habits.commutes = false;
    return habits;
}

void add_witnesses(const Witnesses& wanted, ProgramFile& file, std::vector<MapTerms>& maps) try {
    using namespace witnessing;
    if (!wanted.tally && !wanted.twin) return;
    Object::Entry& entry = file.object.programs.front();
    Maps specs = *file.object.maps;
    const object::Renumbering same{add_twin_maps({}, specs, maps)};
    object::Renumbering twin;
    std::vector<object::StageCode> stages{{file, entry, same}};
    if (wanted.twin) {
        Habits habits = habits_of(entry.program);
        require_twin(entry.program, habits, maps, wanted.place);
        for (MapIndex index = 0; index < specs.size(); ++index)
            if (holds_assertions(specs[index].name)) habits.changed.insert(index);
        twin.maps = add_twin_maps(habits, specs, maps);
        stages.push_back({file, entry, twin});
    }
    if (wanted.tally) add_tally_map(specs, maps);

    Object::Entry whole = object::chain(stages);
    if (whole.refusal) throw Refusal(*whole.refusal);
    whole.functions.clear();
    entry = std::move(whole);
    file.object.maps = std::make_shared<const Maps>(std::move(specs));
    for (Object::Entry& each : file.object.programs) each.program.maps = file.object.maps;
    if (wanted.tally) entry.program = with_tally(entry.program);
} catch (const Refusal& refusal) {
    throw Error(wanted.place, "this needs code that the program cannot take: " + refusal.cause, refusal.remedy);
}

}  // namespace weir::agent
