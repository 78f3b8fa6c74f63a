#include "user/agent/assertions/habits.hpp"

#include <fmt/core.h>
#include <linux/bpf.h>

#include "user/object/assertion_records.hpp"
#include "vm/program/helper.hpp"

namespace weir::agent {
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

}  // namespace

std::optional<Counter> counter_at(const Surveyed& proof, Pc pc) {
    const auto* atomic = std::get_if<Atomic>(&proof.verified.code()[pc]);
    if (!atomic || atomic->op != AtomicOp::add || atomic->size != sizeof(uint64_t)) return std::nullopt;
    const Value* pointer = proof.survey.value(pc, atomic->at.base);
    if (!pointer || pointer->type != Type::map_value || signed_low(pointer->number) != signed_high(pointer->number))
        return std::nullopt;
    return Counter{pointer->subject, signed_low(pointer->number) + atomic->at.offset};
}

Habits habits_of(const Program& program) {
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

}  // namespace weir::agent
