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

/// The tally must stay within reach of an instruction's offset.
constexpr size_t max_tallied_maps = 256;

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

/// The field that the instruction adds to, if that is all that it does and it is always the same one.
std::optional<Counter> counter_at(const Surveyed& proof, Pc pc) {
    const auto* atomic = std::get_if<Atomic>(&proof.verified.code()[pc]);
    if (!atomic || atomic->op != AtomicOp::add || atomic->size != sizeof(uint64_t)) return std::nullopt;
    const Value* pointer = proof.survey.value(pc, atomic->at.base);
    if (!pointer || pointer->type != Type::map_value || signed_low(pointer->number) != signed_high(pointer->number))
        return std::nullopt;
    return Counter{pointer->subject, signed_low(pointer->number) + atomic->at.offset};
}

bool is_addition(const Instruction& instruction) {
    const auto* atomic = std::get_if<Atomic>(&instruction);
    return atomic && atomic->op == AtomicOp::add;
}

/// `others` are the touches of map values that are not by a plain counter.
void discount(Habits& habits, std::span<const Touch> others) {
    for (const Touch& touch : others)
        std::erase_if(habits.counters, [&](const Counter& counter) {
            const Extent field{counter.second, counter.second + int64_t{sizeof(uint64_t)}};
            return touch.writes && counter.first == touch.pointer.subject && touch.extent.overlaps(field);
        });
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

std::string latest_key_name(MapIndex map) { return fmt::format("key of {}", map); }

void add_tally_map(const Habits& habits, bool is_by_key, Maps& specs, std::vector<MapTerms>& maps) {
    MapTerms& terms = maps.emplace_back(MapTerms{
        std::string(tally::map_name), MapTerms::Role::local, {}, sizeof(uint32_t), tally::stored(specs.size())});
    const auto add = [&](const std::string& name) {
        if (std::ranges::count(terms.numbers, name, &Field::name) != 0) return;
        terms.numbers.push_back({name, terms.value_size, sizeof(uint64_t)});
        terms.value_size += sizeof(uint64_t);
    };
    for (const Counter& counter : habits.counters) {
        add(tally::shadow_name(counter));
        if (!is_by_key || tally::key_words(specs[counter.first]).empty()) continue;
        add(latest_key_name(counter.first));
        add(tally::shadow_name(counter, true));
    }
    specs.push_back({.name = terms.name,
                     .type = BPF_MAP_TYPE_ARRAY,
                     .key_size = terms.key_size,
                     .value_size = terms.value_size,
                     .max_entries = 1,
                     .is_global_data = true});
}

class TallyWriter {
public:
    /// The tally is the program's last map.
    TallyWriter(const Program& program, const MapTerms& terms)
        : proof_(surveyed(program)), editor_(Original::of(proof_)), terms_(terms) {}

    Program run() {
        const Pc alone = editor_.new_label();
        editor_.on_entry(0).add(count(tally::running)).load(r3, {r2, 0});
        editor_.on_entry(0).jump_if(r3, Condition::eq, 1, alone).add(count(tally::overlaps)).bind(alone);
        for (const Pc pc : editor_.reached()) {
            const Instruction& instruction = proof_.verified.code()[pc];
            const Helper* helper = helper_called(instruction);
            if (helper && helper->number == BPF_FUNC_map_update_elem) count_update(pc);
            if (helper && helper->number == BPF_FUNC_map_lookup_elem) note_key(pc);
            if (const auto counter = counter_at(proof_, pc)) count_again(pc, *counter);
            if (std::holds_alternative<Exit>(instruction) && editor_.function_at(pc) == 0)
                editor_.before(pc).add(count(tally::runs)).add(count(tally::running, -1));
        }
        // From here on it is the agent's own code, which is metered like the rest.
        Program counted = editor_.finish(proof_.verified.program().maps);
        for (Pc pc = 0; pc < counted.origins.size(); ++pc) {
            counted.origins[pc].instruction = pc;
            counted.origins[pc].is_added = false;
        }
        return counted;
    }

private:
    LoadImmediate address_of(uint32_t offset, Reg into) const {
        const uint64_t map = proof_.verified.program().maps->size() - 1;
        return {into, uint64_t{offset} << 32 | map, LoadImmediate::Source::map_index_value};
    }

    /// It uses r2 and r3, which are free at the start, after a call, and before an exit.
    Snippet count(uint32_t offset, int32_t amount = 1) const {
        return Snippet().add(address_of(offset, r2)).set(r3, amount).add_atomically({r2, 0}, r3);
    }

    void count_update(Pc pc) {
        const Value* map = proof_.survey.value(pc, r1);
        if (!map) editor_.unsupported(pc, "one call updates several maps");
        const Pc failed = editor_.new_label(), done = editor_.new_label();
        editor_.after(pc).jump_if(r0, Condition::ne, 0, failed).add(count(tally::stored(map->subject))).jump(done);
        editor_.after(pc).bind(failed).add(count(tally::refused(map->subject))).bind(done);
    }

    /// Null if the tally does not keep it.
    const Field* kept(const std::string& name) const {
        const auto found = std::ranges::find(terms_.numbers, name, &Field::name);
        return found != terms_.numbers.end() ? &*found : nullptr;
    }

    /// What is counted next is taken to be for the key that was last asked for.
    void note_key(Pc pc) {
        const Value* map = proof_.survey.value(pc, r1);
        const Field* latest = map ? kept(latest_key_name(map->subject)) : nullptr;
        if (!latest) return;
        Snippet& code = editor_.before(pc).set(r3, 0);
        for (uint32_t index = 0;
             const Field& word : tally::key_words((*proof_.verified.program().maps)[map->subject])) {
            code.load(r4, Address{r2, 0} + word.offset, word.size);
            code.apply(AluOp::mul, r4, static_cast<int32_t>(tally::weight_of(index++))).apply(AluOp::add, r3, r4);
        }
        code.apply(AluOp::mod, r3, int32_t{tally::key_modulus}).add(address_of(latest->offset, r4)).store({r4, 0}, r3);
    }

    void count_again(Pc pc, Counter counter) {
        const Field* shadow = kept(tally::shadow_name(counter));
        if (!shadow) return;
        const Atomic& addition = std::get<Atomic>(proof_.verified.code()[pc]);
        const RegisterSet live = editor_.live_before(pc), used = only(addition.src) | only(addition.at.base);
        const Reg base = Editor::spare(live, used), amount = Editor::spare(live, used | only(base));
        const RegisterSet saved = live & (only(base) | only(amount));
        const auto at = [&](const Field& field) { return Address{base, 0} + field.offset; };
        Snippet& code = editor_.before(pc).add(editor_.saving(pc, saved)).add(address_of(0, base));
        code.add_atomically(at(*shadow), addition.src);
        if (const Field* by_key = kept(tally::shadow_name(counter, true))) {
            code.load(amount, at(*kept(latest_key_name(counter.first)))).apply(AluOp::mul, amount, addition.src);
            code.add_atomically(at(*by_key), amount);
        }
        code.add(editor_.restoring(pc, saved));
    }

    const Surveyed proof_;
    Editor editor_;
    const MapTerms& terms_;
};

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
    if (wanted.tally) entry.program = TallyWriter(entry.program, maps.back()).run();
} catch (const Refusal& refusal) {
    throw Error(wanted.place, "this needs code that the program cannot take: " + refusal.cause, refusal.remedy);
}

}  // namespace
}  // namespace witnessing

std::string tally::shadow_name(Counter counter, bool is_by_key) {
    return fmt::format("{}+{}{}", counter.first, counter.second, is_by_key ? " by key" : "");
}

std::vector<Field> tally::key_words(const MapSpec& map) {
    constexpr uint32_t most_words = 16;
    const uint8_t size = map.key_size % 4 == 0 ? 4 : map.key_size % 2 == 0 ? 2 : 1;
    std::vector<Field> words;
    if (map.is_global_data || map.key_size > most_words * size) return words;
    for (uint32_t offset = 0; offset < map.key_size; offset += size) words.push_back({.offset = offset, .size = size});
    return words;
}

Habits habits_of(const Program& program) {
    using namespace witnessing;
    const Surveyed proof = surveyed(program);
    Habits habits;
    std::set<MapIndex> consulted;
    std::vector<Touch> others;
    for (Pc pc = 0; pc < program.slots.size(); ++pc) {
        if (!proof.survey.is_reached(pc)) continue;
        const Instruction& instruction = proof.verified.code()[pc];
        if (const Helper* helper = helper_called(instruction)) note_helper(habits, *helper, proof.survey, pc);
        for (const Touch& touch : proof.survey.touches(pc)) {
            const MapIndex map = touch.pointer.subject;
            if (touch.writes && touch.pointer.is_in_packet()) habits.against_twin = "it changes packets";
            if (touch.pointer.type != Type::map_value || holds_assertions((*program.maps)[map].name)) continue;
            if (touch.writes) habits.changed.insert(map);
            if (!is_addition(instruction)) consulted.insert(map);
            if (const auto counter = counter_at(proof, pc))
                habits.counters.insert(*counter);
            else
                others.push_back(touch);
        }
    }
    discount(habits, others);
    for (const MapIndex map : consulted) habits.commutes &= !habits.changed.contains(map);
    return habits;
}

void add_assertions(const std::vector<AssertionText>& texts, Cargo& cargo, Charter& charter, const Witnesses& wanted) {
    using namespace witnessing;
    add_witnesses(witnesses_for(texts, wanted), cargo.file, charter.maps);
    for (MapTerms& map : charter.maps)
        if (holds_assertions(map.name)) map.numbers.clear();  // They are reviewed host by host, and never merged.
    charter.assertions = compile_assertions(texts, cargo.file.object, charter.maps);
}

}  // namespace weir::agent
