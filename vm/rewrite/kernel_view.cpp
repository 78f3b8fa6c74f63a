#include "vm/rewrite/kernel_view.hpp"

#include <algorithm>

namespace weir::kernel_view {
namespace {

bool divides(AluOp op) { return op == AluOp::div || op == AluOp::sdiv || op == AluOp::mod || op == AluOp::smod; }

bool is_equality(const Branch& in) { return in.condition == Condition::eq || in.condition == Condition::ne; }

Value operand_of(const State& state, Operand operand) {
    return operand.reg ? state[*operand.reg] : Value::of(Number::exactly(int64_t{operand.imm}));
}

/// Linux holds an offset as a constant and a variable, of which neither may be negative. Adding to the variable makes
/// a pointer that is related to no other.
void after_move(Value& pointer, const Number& amount, bool backwards) {
    if (pointer.number.is_constant()) return;
    if (backwards ? signed_high(amount) > 0 : signed_low(amount) < 0)
        pointer.number = join(pointer.number, Number::exactly(-int64_t{stack_size}));
    if (amount.is_constant()) return;
    pointer.tie = {};
    pointer.room = Value::no_room;
}

void run_alu(const Alu& in, State& state, const std::function<void()>& step) {
    const Number amount = state[in.dst].is_number() ? state[in.dst].number : operand_of(state, in.src).number;
    const bool is_distance = in.op == AluOp::sub && !operand_of(state, in.src).is_number();
    step();
    Value& result = state[in.dst];
    if (divides(in.op) || is_distance) result = Value::of(any_number(bits_in(in.width) / 8));
    const bool is_indexed = (result.type == Type::map_value || result.type == Type::record) && !amount.is_constant();
    if ((result.is_in_packet() || is_indexed) && in.op != AluOp::mov) after_move(result, amount, in.op == AluOp::sub);
}

/// Only what was stored at the start of a slot is remembered, and zeros.
void run_load(const Load& in, State& state, const std::function<void()>& step) {
    const Value& from = state[in.from.base];
    const bool is_forgotten = from.type == Type::stack && (signed_low(from.number) + in.from.offset) % 8 != 0;
    step();
    if (is_forgotten && !in.sign_extend && !state[in.dst].is_zero()) state[in.dst] = Value::of(any_number(in.size));
}

/// Gives back to each pointer its offset and room, and to each number but the compared ones and their copies its range.
void unlearn(const Branch& branch, State before, State& state) {
    std::vector<const Value*> earlier;
    before.for_each_value([&](const Value& value) { earlier.push_back(&value); });
    const auto is_compared = [&](const Value* value, std::optional<Reg> reg) {
        return reg && (value == &before[*reg] || (value->tie.group != 0 && value->tie == before[*reg].tie));
    };

    auto next = earlier.begin();
    state.for_each_value([&](Value& value) {
        const Value* old = *next++;
        const bool learns = value.is_number() && (!is_equality(branch) || value.number.is_constant()) &&
                            (is_compared(old, branch.left) || is_compared(old, branch.right.reg));
        if (learns || value.type != old->type) return;
        value.number = old->number;
        value.room = old->room;
    });
    state.sizes = before.sizes;
}

/// Either outcome is taken to be possible, and only a comparison with the packet's end tells anything.
void assume_of_two_pointers(const Branch& branch, State& state, const std::function<bool()>& narrow) {
    State before = state;
    const bool is_possible = narrow();

    for (const Reg reg : {branch.left, *branch.right.reg})
        if (is_possible && !is_equality(branch) && before[reg].is_in_packet() && is_comparable(before[reg], 0) &&
            state[reg].room > before[reg].room)
            give_room(before, reg, state[reg].room);
    state = std::move(before);
}

}  // namespace

void run(const Instruction& instruction, State& state, const std::function<void()>& step) {
    if (const auto* alu = std::get_if<Alu>(&instruction)) return run_alu(*alu, state, step);
    if (const auto* load = std::get_if<Load>(&instruction)) return run_load(*load, state, step);
    step();
}

bool assume(const Branch& branch, State& state, const std::function<bool()>& narrow) {
    if (!state[branch.left].is_number() && !operand_of(state, branch.right).is_number()) {
        assume_of_two_pointers(branch, state, narrow);
        return true;
    }
    State before = state;
    if (narrow()) {
        // A limit that narrowed to a constant would end a loop here, but not on each of the paths that Linux follows.
        const std::optional<Reg> limit = is_equality(branch) ? std::nullopt : branch.right.reg;
        if (limit && state[*limit].number.is_constant() && !before[*limit].number.is_constant())
            state = std::move(before);
        else
            unlearn(branch, std::move(before), state);
        return true;
    }
    // It rules out an outcome only by a constant on the right.
    state = std::move(before);
    return !operand_of(state, branch.right).number.is_constant();
}

bool is_comparable(const Value& pointer, int64_t end) {
    return signed_low(pointer.number) + end >= 0 && signed_high(pointer.number) + end <= max_direct_bytes;
}

void give_room(State& state, Reg reg, int64_t room) {
    const Value pointer = state.tied(state[reg]);
    state.for_each_value([&](Value& value) {
        if (value.type != pointer.type) return;
        const bool are_constant = value.number.is_constant() && pointer.number.is_constant();
        if (!are_constant && !value.tie.is_parallel(pointer.tie)) return;
        const int64_t ahead = are_constant ? signed_low(value.number) - signed_low(pointer.number)
                                           : int64_t{value.tie.delta} - pointer.tie.delta;
        value.room = std::clamp<int64_t>(room - ahead, value.room, INT32_MAX);
    });
}

}  // namespace weir::kernel_view
