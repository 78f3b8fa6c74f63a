#include "vm/verify/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weir {
namespace {

/// Each visit looks through all that an instruction has seen, which the analysis's budget does not count.
void limit_kinds(Pc pc, size_t kinds) {
    constexpr size_t max_kinds = 512;
    if (kinds > max_kinds)
        throw Refusal{Origin{pc}, fmt::format("it meets over {} different maps, records and sockets", max_kinds),
                      "call this function from fewer places"};
}

Value by_function(Value value, const State& state) {
    if (value.type == Type::stack) value.subject = state.frames[value.subject].function;
    value.tie = {};
    return value;
}

bool may_be_null(const State& state, uint32_t identity) {
    bool found = false;
    state.for_each_value([&](const Value& value) { found |= value.identity == identity && value.maybe_null; });
    return found;
}

}  // namespace

Survey::Survey(std::span<const Slot> slots) {
    const auto decoded = decode(slots);
    const auto* code = std::get_if<Code>(&decoded);
    if (!code) return;
    reads_.reserve(code->size());
    for (const Instruction& instruction : *code) {
        reads_.push_back({register_use(instruction).read, operand_count_});
        operand_count_ += reads_.back().registers.count();
    }
}

size_t Survey::place_of(Pc pc, Reg reg) const {
    size_t place = reads_[pc].first_place;
    for (unsigned earlier = 0; earlier < reg; ++earlier) place += reads_[pc].registers[earlier];
    return place;
}

std::span<const Value> Survey::values(Pc pc, Reg reg) const {
    if (!reads_[pc].registers[reg]) return {};
    const size_t place = place_of(pc, reg);
    const Value& operand = operands_[place];
    if (operand.type == Type::mixed) return several_kinds_.at(place);
    return {&operand, operand.type == Type::unset ? 0U : 1U};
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

void Survey::restart() {
    at_ = std::vector<Seen>(reads_.size());
    operands_.assign(operand_count_, {});
    several_kinds_.clear();
}

void Survey::before(Pc pc, const State& state) {
    Seen& seen = at_[pc];
    for (uint8_t number = 0; number < register_count; ++number) {
        const Reg reg{number};
        if (!state[reg].is_usable())
            seen.always_set.reset(reg);
        else if (reads_[pc].registers[reg])
            note_value(pc, reg, by_function(state[reg], state));
    }
    note_debts(seen, state);
    limit_kinds(pc, seen.references.size());
    seen.reached = true;
}

void Survey::note_value(Pc pc, Reg reg, const Value& value) {
    const size_t place = place_of(pc, reg);
    Value& operand = operands_[place];
    if (operand.type == Type::unset || operand.same_kind(value)) {
        operand = operand.type == Type::unset ? value : join(operand, value);
        return;
    }
    std::vector<Value>& kinds = several_kinds_[place];
    if (kinds.empty()) kinds.push_back(std::exchange(operand, {Type::mixed}));
    const auto alike = std::ranges::find_if(kinds, [&](const Value& known) { return known.same_kind(value); });
    if (alike == kinds.end())
        kinds.push_back(value);
    else
        *alike = join(*alike, value);
    limit_kinds(pc, kinds.size());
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
    return {verified_from(prover(std::move(program), constraints)), std::move(survey)};
}

}  // namespace weir
