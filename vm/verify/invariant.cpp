#include "vm/verify/invariant.hpp"

#include <algorithm>
#include <map>

namespace weir {
namespace {

using Place = Invariant::Place;
using Change = Invariant::Change;

constexpr uint32_t max_groups = 64;

Extent extent_of(Place place) { return {place.at, place.at + place.size}; }

bool exists(Place place) {
    if (place.size == 0) return place.at >= 0 && place.at < frame_pointer;
    return place.size <= 8 && place.at >= -stack_size && place.at + place.size <= 0;
}

/// Null unless a usable value is there.
Value* value_at(State& state, Place place) {
    if (place.depth >= state.frames.size()) return nullptr;
    CallFrame& frame = state.frames[place.depth];
    Value* value = place.size == 0 ? &frame.registers[place.at] : frame.stack.stored_at(extent_of(place));
    return value && value->is_usable() ? value : nullptr;
}

void make(const Change& change, State& state) {
    if (change.place.depth >= state.frames.size()) return;
    CallFrame& frame = state.frames[change.place.depth];
    if (change.kind == Change::Kind::within) {
        Value* value = value_at(state, change.place);
        if (!value || (!value->is_number() && !is_pointer_offset(change.number))) return;
        value->number = change.number;
        value->room = value->is_in_packet() ? change.room : Value::no_room;
        value->tie = change.tie;
        if (value->tie.group != 0) value->tie.group += state.tie_groups;
    } else if (change.place.size == 0) {
        frame.registers[change.place.at] = {};
    } else if (change.kind == Change::Kind::unusable) {
        frame.stack.store(extent_of(change.place), {});
    } else if (!frame.stack.holds_pointer(extent_of(change.place))) {
        frame.stack.blur(extent_of(change.place));
    }
}

/// A tie to nothing else says nothing, and a round need not keep it.
void untie_loners(State& state) {
    std::map<uint32_t, unsigned> members;
    state.for_each_value([&](const Value& value) { ++members[value.tie.group]; });
    state.for_each_value([&](Value& value) {
        if (value.tie.group != Tie::packet_length && members[value.tie.group] == 1) value.tie = {};
    });
}

/// Whatever the changes were, the join makes the result hold all of `entry`.
State weakened(const State& entry, const Invariant& invariant) {
    State state = entry;
    for (const Change& change : invariant.changes) make(change, state);
    state.join(entry);
    untie_loners(state);
    state.join(State(state));  // Numbers the groups as the next join will.
    state.cost = 0;
    return state;
}

bool holds_all_of(const State& general, const State& state) {
    if (state.debts != general.debts) return false;
    State both = general;
    both.join(state);
    return both.knows_the_same(general);
}

/// How far the counter has moved at least, with its sign, or 0 if that is not known.
int64_t progress(const Value& mark, const Value& counter) {
    if (!mark.is_usable() || !mark.same_kind(counter)) return 0;
    if (counter.tie.is_parallel(mark.tie)) return int64_t{counter.tie.delta} - mark.tie.delta;
    if (!is_pointer_offset(mark.number) || !is_pointer_offset(counter.number)) return 0;
    const int64_t up = signed_low(counter.number) - signed_high(mark.number);
    return up > 0 ? up : std::min<int64_t>(signed_high(counter.number) - signed_low(mark.number), 0);
}

}  // namespace

bool Invariant::is_well_formed() const {
    const auto is_in_form = [](const Change& change) {
        const auto& [group, delta, shift] = change.tie;
        // The analysis reads a constant from whichever of its parts suits.
        const bool parts_agree =
            !change.number.is_constant() || change.number == Number::exactly(change.number.range.low);
        return exists(change.place) && parts_agree && change.kind <= Change::Kind::unusable &&
               !change.number.is_empty() && (change.number.bits.ones & change.number.bits.unknown) == 0 &&
               group <= max_groups && delta >= -Tie::max_delta && delta <= Tie::max_delta && shift <= Tie::max_shift;
    };
    return std::ranges::all_of(changes, is_in_form) && (!counter || exists(*counter));
}

Invariant Invariant::between(const State& entry, const State& general) {
    using enum Change::Kind;
    Invariant invariant;
    const auto compare = [&](Place place, const Value& before, const Value* after) {
        if (!before.is_usable()) return;
        if (!after || !after->is_usable())
            invariant.changes.push_back({place, before.is_number() && place.size != 0 ? any_number : unusable});
        else if (after->number != before.number || after->room < before.room ||
                 (after->tie.group == 0) != (before.tie.group == 0))
            invariant.changes.push_back({place, within, after->room, after->tie, after->number});
    };
    for (uint8_t depth = 0; depth < static_cast<uint8_t>(entry.frames.size()); ++depth) {
        const CallFrame &before = entry.frames[depth], &after = general.frames[depth];
        for (int16_t reg = 0; reg < frame_pointer; ++reg)
            compare({depth, 0, reg}, before.registers[reg], &after.registers[reg]);
        before.stack.for_each_cell([&](Extent cell, const Value& value) {
            compare({depth, static_cast<uint8_t>(cell.end - cell.begin), static_cast<int16_t>(cell.begin)}, value,
                    after.stack.stored_at(cell));
        });
        for (int16_t at = -stack_size; at < 0; ++at)
            if (before.stack.holds_numbers({at, at + 1}) && !after.stack.holds_numbers({at, at + 1}))
                invariant.changes.push_back({{depth, 1, at}, unusable});
    }
    return invariant;
}

std::optional<Induction> induce(const Invariant& invariant, const State& entry, const Round& round) {
    Induction induction{weakened(entry, invariant)};
    State first = induction.start;
    uint64_t span = 0;
    if (invariant.counter) {
        Value* counter = value_at(first, *invariant.counter);
        if (!counter || !is_pointer_offset(counter->number)) return std::nullopt;  // So that no step can wrap it.
        span = counter->number.biased.span();
        first.marks.push_back(first.tied(*counter));
    }

    int64_t direction = 0;
    for (State& next : round(std::move(first))) {
        if (invariant.counter) {
            const Value* counter = value_at(next, *invariant.counter);
            const int64_t step = counter ? progress(next.marks.back(), *counter) : 0;
            if (step == 0 || (direction != 0 && (step < 0) != (direction < 0))) return std::nullopt;
            direction = step;
            induction.repeats = std::max(induction.repeats, span / std::abs(step));
            next.marks.pop_back();
        }
        if (!holds_all_of(induction.start, next)) return std::nullopt;
        induction.round_cost = std::max(induction.round_cost, next.cost);
    }
    return induction;
}

}  // namespace weir
