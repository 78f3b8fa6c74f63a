#include "vm/verify/survey.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace weir {
namespace {

/// At one instruction. Each visit looks through them all, which the analysis's budget does not count.
constexpr size_t max_kinds = 512;

Value by_function(Value value, const State& state) {
    if (value.type == Type::stack) value.subject = state.frames[value.subject].function;
    value.tie = {};
    return value;
}

bool may_be_null(const State& state, uint32_t identity) {
    bool found = false;
    const_cast<State&>(state).for_each_value(
        [&](const Value& value) { found |= value.identity == identity && value.maybe_null; });
    return found;
}

}  // namespace

Survey::Survey(std::span<const Slot> slots) {
    const auto decoded = decode(slots);
    if (const auto* code = std::get_if<Code>(&decoded))
        for (const Instruction& instruction : *code) reads_.push_back(register_use(instruction).read);
}

std::span<const Value> Survey::values(Pc pc, Reg reg) const {
    const Seen& seen = at_[pc];
    const auto found = std::ranges::equal_range(seen.registers, reg);
    return std::span(seen.values).subspan(found.begin() - seen.registers.begin(), found.size());
}

const Value* Survey::value(Pc pc, Reg reg) const {
    const std::span<const Value> all = values(pc, reg);
    return all.size() == 1 ? all.data() : nullptr;
}

std::optional<uint64_t> Survey::constant(Pc pc, Reg reg) const {
    const Value* only = value(pc, reg);
    if (!only || !always_set(pc)[reg] || !only->is_number() || !only->number.is_constant()) return std::nullopt;
    return only->number.range.low;
}

void Survey::restart() { at_.assign(reads_.size(), {}); }

void Survey::before(Pc pc, const State& state) {
    Seen& seen = at_[pc];
    for (uint8_t number = 0; number < register_count; ++number) {
        const Reg reg{number};
        if (!state[reg].is_usable())
            seen.always_set.reset(reg);
        else if (reads_[pc][reg])
            note_value(seen, reg, by_function(state[reg], state));
    }
    note_debts(seen, state);
    seen.reached = true;
    if (std::max(seen.values.size(), seen.references.size()) > max_kinds)
        throw Refusal{Origin{pc}, fmt::format("it meets over {} different maps, records and sockets", max_kinds),
                      "call this function from fewer places"};
}

void Survey::note_value(Seen& seen, Reg reg, const Value& value) {
    size_t index = std::ranges::lower_bound(seen.registers, reg) - seen.registers.begin();
    for (; index < seen.values.size() && seen.registers[index] == reg; ++index) {
        if (!seen.values[index].same_kind(value)) continue;
        seen.values[index] = join(seen.values[index], value);
        return;
    }
    seen.registers.insert(seen.registers.begin() + index, reg);
    seen.values.insert(seen.values.begin() + index, value);
}

void Survey::note_debts(Seen& seen, const State& state) {
    const Debts& debts = state.debts;
    for (const uint32_t identity : debts.references)
        if (std::ranges::count(seen.references, identity, &Debt::identity) == 0)
            seen.references.push_back({identity, !seen.reached});
    for (Debt& debt : seen.references)
        debt.is_sure &=
            std::ranges::binary_search(debts.references, debt.identity) && !may_be_null(state, debt.identity);
    if (debts.lock != 0 && !seen.lock) seen.lock = {debts.lock, !seen.reached};
    if (debts.lock == 0 && seen.lock) seen.lock->is_sure = false;
}

void Survey::touch(Pc pc, const State& state, Touch touch) {
    touch.pointer = by_function(touch.pointer, state);
    std::vector<Touch>& touches = at_[pc].touches;
    bool is_known = false;
    for (Touch& known : touches) {
        if (known.through != touch.through) continue;
        const bool is_alike = known.pointer.same_kind(touch.pointer);
        known.is_whole = touch.is_whole = known.is_whole && touch.is_whole && is_alike && known.extent == touch.extent;
        if (!is_alike) continue;
        is_known = true;
        known.extent = {std::min(known.extent.begin, touch.extent.begin), std::max(known.extent.end, touch.extent.end)};
    }
    if (!is_known) touches.push_back(touch);
}

Surveyed surveyed(Program program, Constraints constraints, const Prover& prover) {
    Survey survey(program.slots);
    constraints.observer = &survey;
    Judgement judgement = prover(std::move(program), constraints);
    if (const auto* refusal = std::get_if<Refusal>(&judgement)) throw Refusal(*refusal);
    return {std::get<Verified>(std::move(judgement)), std::move(survey)};
}

}  // namespace weir
