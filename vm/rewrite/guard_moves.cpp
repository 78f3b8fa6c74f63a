// The guards of additions to pointers. Compilers put these before a program's own checks, so one stops a run only if
// an access surely follows.

#include <algorithm>

#include "vm/rewrite/guard_finder.hpp"
#include "vm/verify/arithmetic.hpp"

namespace weir {

bool GuardFinder::run_move(const Alu& in, const std::function<void()>& step) {
    const bool is_reversed = in.src.reg && value(in.dst).is_number() && !value(*in.src.reg).is_number();
    const Move move{in.dst, is_reversed ? *in.src.reg : in.dst, is_reversed ? in.dst : in.src.reg};
    const Value& pointer = value(move.pointer);
    if (pointer.is_number() && !pointer.is_zero()) {
        if (guards_.at.contains(pc_)) refuse_mixture();
        amounts_.try_emplace(pc_, frame_pointer);  // Which no later visit can agree with.
        step();
        return true;
    }

    const std::optional<Reference> sure = sure_references(subject_.code, pc_ + 1, in.dst);
    if (pointer.type == Type::record && !admit_null(move.pointer)) return false;
    if (pointer.maybe_null || (sure && !move.amount && pointer.is_zero()))
        (sure ? guard(move.pointer).not_null : guard(move.pointer).stays_null) = true;
    if (known(move.pointer).not_null && !survives(move.pointer, Condition::eq, 0)) return false;
    if (move.amount && !admit_amount(in, move, sure)) return false;

    if (!known(move.pointer).stays_null) {
        run_with_mended_amount(move, step);
    } else if (const Value old = pointer; old.is_zero()) {
        step();
        value(in.dst) = old;
    } else {
        value(move.pointer).maybe_null = false;
        run_with_mended_amount(move, step);
        value(move.pointer).maybe_null = value(in.dst).maybe_null = old.maybe_null;
    }
    return true;
}

bool GuardFinder::admit_amount(const Alu& in, const Move& move, const std::optional<Reference>& sure) {
    const Reg amount = *move.amount;
    if (!value(amount).is_number() || !Regions::of(*state_, value(move.pointer))) return true;
    if (in.op == AluOp::add && sure && !admit_index(value(move.pointer), amount, *sure)) return false;

    const Number& by = value(amount).number;
    const int64_t most = in.op == AluOp::add ? int64_t{UINT32_MAX} : max_addend;
    if (signed_low(by) < -max_addend || signed_low(by) > max_addend || signed_high(by) > most)
        guard(amount).is_clamped = true;
    if (amounts_.try_emplace(pc_, amount).first->second != amount && guards_.at.contains(pc_)) refuse_mixture();
    return true;
}

/// Guards an index where it is added, which unlike a test of the sum needs no subtraction of pointers.
bool GuardFinder::admit_index(const Value& pointer, Reg index, const Reference& sure) {
    const Extent bytes = offsets_of(pointer.number, sure.bytes);
    const Premise place{static_cast<int64_t>(pointer.type), pointer.subject, bytes.begin};
    if (!is_steady(index,
                   pointer.number.is_constant() && !pointer.is_in_packet() ? std::optional(place) : std::nullopt))
        return true;

    const Number& n = value(index).number;
    const bool may_be_negative = signed_low(n) < 0 && !n.is_constant();
    const bool is_safe = !may_be_negative && is_pointer_offset(n) &&
                         regions_.allow(*state_, pointer, offsets_of(n, bytes), n.is_constant());
    const Extent bounds = regions_.bounds(*state_, pointer, bytes.begin);
    const Guard::Interval interval{bounds.begin - bytes.begin, bounds.end - bytes.end};
    if (may_be_negative && interval.low < 0) guard(index).bias = std::max<int64_t>(known(index).bias, -interval.low);
    return admit_number(index, !is_safe, interval, sure.furthest);
}

void GuardFinder::run_with_mended_amount(const Move& move, const std::function<void()>& step) {
    const Guard mending = move.amount ? known(*move.amount) : Guard{};
    if (!mending.is_clamped && mending.bias == 0) return step();

    const Value old = value(*move.amount);
    const Number bias = Number::exactly(mending.bias);
    const auto clamped = [](int64_t n) { return std::clamp<int64_t>(n, -max_addend, max_addend); };
    value(*move.amount) =
        Value::of(mending.is_clamped ? signed_between(clamped(signed_low(old.number)), clamped(signed_high(old.number)))
                                     : arithmetic::add(old.number, bias));
    step();
    value(move.result).number = arithmetic::subtract(value(move.result).number, bias);
    value(move.result).tie = {};
    if (*move.amount != move.result) value(*move.amount) = old;
}

}  // namespace weir
