#include "user/agent/assertions/tally.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>

#include "vm/program/helper.hpp"
#include "vm/rewrite/editor.hpp"

namespace weir::agent {
namespace {

std::string latest_key_name(MapIndex map) { return fmt::format("key of {}", map); }

class TallyWriter {
public:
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

}  // namespace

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

Program with_tally(const Program& program, const MapTerms& terms) { return TallyWriter(program, terms).run(); }

}  // namespace weir::agent
