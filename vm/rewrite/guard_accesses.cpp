// The guards of loads, stores and helpers' arguments.

#include <algorithm>
#include <utility>

#include "vm/rewrite/guard_finder.hpp"
#include "vm/rewrite/kernel_view.hpp"
#include "vm/verify/arithmetic.hpp"

namespace weir {

bool GuardFinder::admit(const Reference& reference) {
    const Reg reg = reference.through;
    if (!admit_null(reg)) return false;
    if (reg != frame_pointer && !admit_reach(reference)) return false;
    if (value(reg).type != Type::stack && signed_low(value(reg).number) < 0 && reference.bytes.begin > 0)
        guard(reg).is_shifted = true;
    if (reference.reads) zero_unwritten(value(reg), reference.bytes);
    return true;
}

bool GuardFinder::admit_reach(const Reference& reference) {
    const Reg reg = reference.through;
    const std::optional<Region> region = Regions::of(*state_, value(reg));
    std::optional<Guard::Reach> reach = known(reg).reach;
    if (reach && reach->region != region) refuse_mixture();
    if (!region) return true;
    fuel_.note_spread(pc_, value(reg).number.biased.span());
    region->is_packet() ? plan_for_packet(reference, *region) : plan_for_memory(reference, *region);
    reach = known(reg).reach;
    if (!reach) return true;

    const unsigned tests = reach->bounds.has_value() + (reach->alignment > 1) + region->is_packet();
    fuel_.spend(steps_for_guard, tests);
    if (reach->bounds && !remake(reg, *reach)) return false;
    if (region->is_packet()) kernel_view::give_room(*state_, reg, reach->bytes.end);
    return true;
}

void GuardFinder::plan_for_packet(const Reference& reference, const Region& region) {
    const Value& pointer = value(reference.through);
    const int64_t start = signed_low(pointer.number);
    const bool is_proven = start + reference.bytes.begin >= 0 && pointer.room >= reference.bytes.end;
    if (is_proven && !known(reference.through).reach) return;

    const Reference all = sure_references(subject_.code, pc_, reference.through).value_or(reference);
    Guard& planned = guard(reference.through);
    planned.blamed = all.furthest;
    Guard::Reach& reach = planned.reach ? *planned.reach : planned.reach.emplace(Guard::Reach{region, all.bytes});
    // Where it can, a remade pointer starts at its own place, so that it serves for earlier bytes too.
    if (start < 0 || !reach.bounds)
        reach.bytes.begin = start < 0 ? all.bytes.begin : std::min<int64_t>(all.bytes.begin, 0);
    // In a loop, remaking it also leaves Linux fewer different states to follow.
    const bool is_doubtful = !pointer.number.is_constant() && (start < 0 || all.bytes.begin < 0 || fuel_.covers(pc_));
    if (is_doubtful || start + all.bytes.begin < 0 || !kernel_view::is_comparable(pointer, all.bytes.end))
        reach.bounds = {0, max_direct_bytes};
}

void GuardFinder::plan_for_memory(const Reference& reference, const Region& region) {
    const Value& pointer = value(reference.through);
    const Extent offsets = offsets_of(pointer.number, reference.bytes);
    const int64_t anchor = anchors_.try_emplace({pc_, reference.through}, offsets.begin).first->second;
    const uint8_t alignment = pointer.type == Type::stack || reference.is_atomic ? reference.size : 1;
    const Number start = arithmetic::add(pointer.number, Number::exactly(reference.bytes.begin));
    // A pointer that is stored on the stack may be written over, and read whole.
    const bool is_exact = start.is_constant() && (!reference.reads || reference.size == sizeof(uint64_t));
    const std::optional<Guard::Reach> old = known(reference.through).reach;
    if (!old && start.bits.possible() % alignment == 0 && regions_.allow(*state_, pointer, offsets, is_exact)) return;

    require_start(pointer, region);
    Extent bounds = regions_.bounds(*state_, pointer, anchor);
    bounds.begin += -bounds.begin & (alignment - 1);
    if (old) bounds = {std::max(bounds.begin, old->bounds->begin), std::min(bounds.end, old->bounds->end)};
    guard(reference.through).reach = {region, reference.bytes, bounds, alignment};
    guard(reference.through).blamed = pc_;
}

void GuardFinder::require_start(const Value& pointer, const Region& region) {
    const bool is_between = pointer.subject != 0 && pointer.subject + 1 != state_->frames.size();
    if (region.type == Type::stack ? is_between : region.identity == 0)
        step().reject(region.type == Type::stack
                          ? "it may go outside the stack of a calling function, whose start a guard cannot find"
                          : "it may go outside a value that comes from one of several look-ups, which a guard "
                            "cannot tell apart",
                      "index from the start of the array at each use, or bound the offset");
}

/// Linux knows no more of the new pointer than the guard tested.
bool GuardFinder::remake(Reg reg, const Guard::Reach& reach) {
    const int64_t spare = (reach.bounds->end - reach.bounds->begin) - (reach.bytes.end - reach.bytes.begin);
    if (spare < 0) return false;
    const Number aligned = meet(signed_between(0, spare), Number{{0, ~uint64_t{reach.alignment - 1U}}});
    value(reg).number = arithmetic::add(aligned, Number::exactly(reach.bounds->begin - reach.bytes.begin));
    value(reg).tie = {};
    value(reg).room = Value::no_room;
    return true;
}

void GuardFinder::zero_unwritten(const Value& pointer, Extent bytes) {
    if (pointer.type != Type::stack) return;
    const Extent offsets = offsets_of(pointer.number, bytes);
    if (offsets.begin < -stack_size || offsets.end > 0) return;
    CallFrame& frame = state_->frames[pointer.subject];
    for (int64_t at = offsets.begin; at < offsets.end; ++at) {
        if (frame.stack.holds_numbers({at, at + 1}) || frame.stack.holds_pointer({at, at + 1})) continue;
        guards_.zeroed[frame.function] |= slot_at(at);
        frame.stack.fill({at, at + 1});
    }
}

bool GuardFinder::admit_arguments(const Helper& helper) {
    const MapSpec* map = nullptr;
    for (size_t index = 0; index < helper.arguments.size(); ++index) {
        const auto reg = static_cast<Reg>(r1 + index);
        if (!admit_argument(helper, reg, map)) return false;
        if (helper.arguments[index] == Helper::Argument::map && value(reg).type == Type::map)
            map = &(*subject_.program.maps)[value(reg).subject];
    }
    return true;
}

bool GuardFinder::admit_argument(const Helper& helper, Reg reg, const MapSpec* map) {
    using Argument = Helper::Argument;
    const Argument argument = helper.arguments[reg - r1];
    const bool reads = argument != Argument::out && argument != Argument::value_out;
    const auto admit_fixed = [&](int64_t bytes) {
        if (!is_steady(reg, Premise{bytes}) && known(reg).reach) refuse_mixture();
        return admit({reg, {0, bytes}, pc_, 1, reads});
    };
    switch (argument) {
    case Argument::map:
    case Argument::record:
    case Argument::socket:
    case Argument::held_socket:
    case Argument::lock: return admit_null(reg);
    case Argument::key: return !map || admit_fixed(map->key_size);
    case Argument::value:
    case Argument::value_out: return !map || admit_fixed(map->value_size);
    case Argument::in_or_null: return value(reg).is_zero() || admit_buffer(helper, reg, reads);
    case Argument::in:
    case Argument::in_out:
    case Argument::out: return admit_buffer(helper, reg, reads);
    default: return true;
    }
}

/// A verifier adds the greatest size to the greatest offset, so a guard can bound one only if the other is fixed.
bool GuardFinder::admit_buffer(const Helper& helper, Reg reg, bool reads) {
    const auto size = static_cast<Reg>(reg + 1);
    if (!value(size).is_number()) return true;
    const int64_t least = helper.arguments[size - r1] == Helper::Argument::size ? 1 : 0;
    const Number n = value(size).number;
    const bool is_fixed = n.is_constant() && n.range.low > 0 && n.range.low <= max_direct_bytes;
    if (is_steady(size, is_fixed ? std::optional(Premise{signed_low(n)}) : std::nullopt))
        return admit({reg, {0, signed_low(n)}, pc_, 1, reads});

    if (!admit_null(reg)) return false;
    const Value pointer = value(reg);
    const int64_t start = signed_low(pointer.number);
    const bool is_placed = pointer.number.is_constant() && !pointer.is_in_packet() && Regions::of(*state_, pointer);
    const int64_t most = is_placed ? regions_.bounds(*state_, pointer, start).end - start : 0;
    const bool is_bounded = is_steady(reg, is_placed ? std::optional(Premise{start, most}) : std::nullopt);
    const bool overflows = is_bounded && n.range.high > static_cast<uint64_t>(std::max<int64_t>(most, 0));
    if (!admit_number(size, overflows || std::cmp_less(n.range.low, least), {least, is_bounded ? most : INT32_MAX},
                      pc_))
        return false;
    if (reads && is_pointer_offset(value(size).number)) zero_unwritten(pointer, {0, signed_high(value(size).number)});
    return true;
}

}  // namespace weir
