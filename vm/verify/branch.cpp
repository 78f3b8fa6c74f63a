// What a branch's outcome tells.

#include <fmt/core.h>

#include "vm/verify/comparison.hpp"
#include "vm/verify/step.hpp"

namespace weir {
namespace {

using Relation = Comparison::Relation;

/// Whether `limit` is where the bytes that `pointer` points into end.
bool ends(const Value& limit, const Value& pointer) {
    if (pointer.type == Type::packet) return limit.type == Type::packet_end;
    return pointer.type == Type::packet_meta && limit.type == Type::packet && limit.number == Number::exactly(0);
}

}  // namespace

bool Step::assume(const Branch& in, bool taken) {
    const Value left = read(in.left);
    const Value right = read(in.right, in.width);
    if (left.is_number() && right.is_number()) {
        const auto learnt = comparison::refine<uint64_t>(in.condition, in.width, taken, {left.number, right.number});
        if (learnt.right.is_empty() || !narrow(in.left, learnt.left) ||
            (in.right.reg && !narrow(*in.right.reg, learnt.right)))
            return false;
    } else if (!assume_of_pointers(in, taken, left, right)) {
        return false;
    }
    (taken ? fact_.jumps : fact_.falls_through) = true;
    return true;
}

/// Gives a register, and all that is tied to it, a smaller set. Returns false if that leaves nothing.
bool Step::narrow(Reg reg, const Number& number) {
    if (state_[reg].number == number) return true;
    if (!comparison::has_member(number)) return false;
    const Tie tie = state_[reg].tie;
    state_[reg].number = number;
    if (tie.group == 0) return true;

    if (tie.group == Tie::packet_length && tie.shift == 0 && is_pointer_offset(number))
        state_.sizes.direct =
            std::clamp<int64_t>(signed_low(number) - tie.delta, state_.sizes.direct, max_direct_bytes);

    const Number base = arithmetic::subtract(number, Number::exactly(int64_t{tie.delta}));
    bool possible = true;
    state_.for_each_value([&](Value& value) {
        if (value.tie.group != tie.group || value.tie.shift < tie.shift || &value == &state_[reg]) return;
        ++effort_;
        value.number =
            arithmetic::descended<uint64_t>(value.number, base, value.tie.shift - tie.shift, value.tie.delta);
        possible &= comparison::has_member(value.number);
    });
    return possible;
}

bool Step::assume_of_pointers(const Branch& in, bool taken, const Value& left, const Value& right) {
    if (left.type == Type::packet_low || right.type == Type::packet_low)
        reject("it compares half of a pointer, which could reveal an address");
    // Further below its region, an address could wrap round or be null, and the outcome would depend on where it is.
    for (const Value* side : {&left, &right})
        if (!side->is_number() && signed_low(side->number) < -stack_size)
            reject(fmt::format("it compares {} that may lie far before it, which could reveal an address",
                               describe(*side)),
                   "make sure that what is added to it is not negative");

    const Comparison form = comparison_of(in.condition);
    const bool holds = taken != form.negated;
    const bool is_equality = form.relation == Relation::equal;
    if (in.width == Width::w64 && is_equality && right.is_zero()) return assume_null(in.left, holds);
    if (in.width == Width::w64 && is_equality && left.is_zero()) return assume_null(*in.right.reg, holds);
    if (in.width != Width::w64 || (!is_equality && form.relation != Relation::above) || !distance_between(left, right))
        reject(fmt::format("comparing {} with {} could reveal an address", describe(left), describe(right)),
               "compare a pointer only with zero, or with a pointer to the same thing, unsigned and in 64 bits");

    // Unless it is an equality, `upper` is now above `lower` if `holds`, and otherwise not below it.
    Reg upper = in.left, lower = *in.right.reg;
    if (form.swapped == holds) std::swap(upper, lower);
    const bool strictly = holds && !is_equality;
    if (is_equality && ends(state_[lower], state_[upper])) std::swap(upper, lower);
    if (is_equality && !holds && left.type != right.type)
        return !ends(state_[upper], state_[lower]) || state_.sizes.room_of(state_[lower]) < 0 || assume_room(lower, 1);
    if (ends(state_[upper], state_[lower])) return assume_room(lower, strictly ? 1 : 0);
    if (ends(state_[lower], state_[upper])) return state_.sizes.room_of(state_[upper]) < (strictly ? 0 : 1);
    if (left.type != right.type) return true;

    // In one region, addresses are in the signed order of their offsets.
    const Number &high = state_[upper].number, &low = state_[lower].number;
    const auto learnt = is_equality ? comparison::assume<uint64_t>(Relation::equal, holds, {high, low})
                                    : comparison::ordered(high, low, &Number::biased, strictly);
    return narrow(upper, learnt.left) && narrow(lower, learnt.right);
}

bool Step::assume_null(Reg reg, bool is_null) {
    if (!state_[reg].maybe_null) return !is_null;
    const auto settle = [&](Value& value) {
        value.maybe_null = false;
        if (is_null) value = Value::of(Number::exactly(0));
    };
    const uint32_t identity = state_[reg].identity;
    settle(state_[reg]);
    if (identity == 0) return true;
    state_.for_each_value([&](Value& value) {
        if (value.identity == identity) settle(value);
    });
    if (is_null) std::erase(state_.debts.references, identity);
    return true;
}

/// At least `room` bytes follow the pointer in `reg`.
bool Step::assume_room(Reg reg, int32_t room) {
    const Value pointer = state_[reg];
    if (state_.sizes.room_of(pointer) >= room) return true;
    if (!narrow(reg, meet(pointer.number, signed_between(INT64_MIN, max_direct_bytes - room)))) return false;

    int32_t& size = pointer.type == Type::packet ? state_.sizes.direct : state_.sizes.meta;
    size = std::max<int64_t>(size, signed_low(state_[reg].number) + room);
    state_[reg].room = room;
    state_.history.length_check = pc_;
    if (pointer.tie.group == 0) return true;
    state_.for_each_value([&](Value& value) {
        if (value.type == pointer.type && value.tie.is_parallel(pointer.tie))
            value.room = std::max(value.room, room + pointer.tie.delta - value.tie.delta);
    });
    return true;
}

}  // namespace weir
