#include "vm/verify/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "vm/isa/assembly.hpp"
#include "vm/program/helper.hpp"
#include "vm/verify/comparison.hpp"

namespace weir {
namespace {

unsigned bits_in(Width width) { return width == Width::w64 ? 64 : 32; }

Number compute(AluOp op, Width width, const Number& dst, const Number& src) {
    if (dst.is_constant() && src.is_constant()) return Number::exactly(alu(op, width, dst.range.low, src.range.low));
    return arithmetic::apply(op, bits_in(width), dst, src);
}

bool near_its_region(const Number& offset) {
    return signed_low(offset) >= -max_pointer_offset && signed_high(offset) <= max_pointer_offset;
}

}  // namespace

Step::Step(const Program& program, const Constraints& constraints, Facts& facts, State& state, Pc pc)
    : program_(program), constraints_(constraints), facts_(facts), fact_(facts.at[pc]), state_(state), pc_(pc) {
    fact_.reached = true;
    fact_.packet_bytes = std::min(fact_.packet_bytes, state.packet_bytes);
}

void Step::operator()(const Alu& in) {
    const Value src = read(in.src, in.width);
    const Value dst = reads_destination(in.op) ? read(in.dst) : Value::of(Number::exactly(0));
    if (dst.is_number() && src.is_number())
        write(in.dst, Value::of(compute(in.op, in.width, dst.number, src.number), dst.labels | src.labels));
    else
        write(in.dst, pointer_arithmetic(in, dst, src));
}

Value Step::pointer_arithmetic(const Alu& in, const Value& dst, const Value& src) const {
    const bool whole = in.width == Width::w64;
    const auto labels = static_cast<Labels>(dst.labels | src.labels);
    if (whole && in.op == AluOp::mov) return src;
    if (whole && in.op == AluOp::sub && dst.same_kind(src))
        return Value::of(arithmetic::subtract(dst.number, src.number), labels);

    const bool moves =
        (in.op == AluOp::add && dst.is_number() != src.is_number()) || (in.op == AluOp::sub && src.is_number());
    const Value& pointer = dst.is_number() ? src : dst;
    if (!whole || !moves)
        reject(fmt::format("{} on {} could reveal or forge an address", mnemonic(in.op, in.width), describe(pointer)),
               "a pointer may only be copied, or moved by adding or subtracting a number, in 64 bits");
    const Number offset = compute(in.op, in.width, dst.number, src.number);
    if (!near_its_region(offset))
        reject(fmt::format("it moves {} by {}", describe(pointer), describe(dst.is_number() ? dst : src)),
               "bound that number first, with a comparison or a mask");
    return {pointer.type, pointer.frame, labels, offset};
}

void Step::operator()(const ByteSwap& in) {
    Value value = read_number(in.dst, "swaps the bytes of");
    const Bits<uint64_t> bits{byte_swap(in, value.number.bits.ones), byte_swap(in, value.number.bits.unknown)};
    const bool only_cuts = in.order == ByteSwap::Order::little;
    value.number = only_cuts ? arithmetic::truncate(value.number, 8 * in.size) : tightened(Number{bits});
    write(in.dst, value);
}

void Step::operator()(const LoadImmediate& in) {
    if (in.source != LoadImmediate::Source::number)
        unsupported("it refers to a map, a variable or a function's address");
    write(in.dst, Value::of(Number::exactly(in.value)));
}

void Step::operator()(const CallHelper& in) {
    const Value number = read(in.number, Width::w64);
    if (!number.is_number() || !number.number.is_constant())
        reject(fmt::format("the helper's number is {}", describe(number)), "call one helper, by a constant");
    const Helper* helper =
        program_.hook == &memory_hook ? find_helper(*program_.hook, number.number.range.low) : nullptr;
    if (!helper)
        unsupported(fmt::format("it calls helper {}, which weir does not model at the {} hook",
                                signed_low(number.number), program_.hook->name));
    note({Type::number, static_cast<int32_t>(helper->number)});
    if (!fact_.place.offset) reject("it calls different helpers on different paths", "call one helper, by a constant");

    Labels labels = 0;
    for (uint8_t i = 0; helper->arguments[i] != Helper::Argument::none; ++i)
        labels |= read_number(Reg(r1 + i), "passes a helper").labels;
    return_from_call(Value::of({}, labels));
}

void Step::operator()(const CallKernel& in) const {
    unsupported(fmt::format("it calls the kernel's function {}", in.btf_id));
}

void Step::operator()(const Exit&) {
    // Between functions r0 may be anything, even unset. The caller is checked if it reads it.
    if (state_.frames.size() == 1) read_number(r0, "returns");
}

bool Step::assume(const Branch& in, bool taken) {
    const Value left = read(in.left);
    const Value right = read(in.right, in.width);
    if (left.is_number() && right.is_number()) {
        const auto learnt =
            comparison::assume<uint64_t>(in.condition, bits_in(in.width), taken, {left.number, right.number});
        if (learnt.left.is_empty() || learnt.right.is_empty()) return false;
        state_[in.left].number = learnt.left;
        if (in.right.reg) state_[*in.right.reg].number = learnt.right;
    } else if (!assume_of_pointers(in, taken, left, right)) {
        return false;
    }
    (taken ? fact_.jumps : fact_.falls_through) = true;
    return true;
}

bool Step::assume_of_pointers(const Branch& in, bool taken, const Value& left, const Value& right) const {
    using enum Comparison::Relation;
    const Comparison form = comparison_of(in.condition);
    // Further below its region, an address could wrap round or be null, and the outcome would depend on where it is.
    for (const Value* side : {&left, &right})
        if (!side->is_number() && signed_low(side->number) < -stack_size)
            reject(fmt::format("it compares {} that may lie far before it, which could reveal an address",
                               describe(*side)));

    if (in.width == Width::w64 && left.same_kind(right) && (form.relation == equal || form.relation == above)) {
        // The addresses are in the signed order of their offsets.
        const comparison::Operands<uint64_t> offsets{left.number, right.number};
        const auto learnt = comparison::assume(form.relation == equal ? equal : greater, taken != form.negated,
                                               form.swapped ? swapped(offsets) : offsets);
        if (learnt.left.is_empty() || learnt.right.is_empty()) return false;
        state_[in.left].number = form.swapped ? learnt.right : learnt.left;
        state_[*in.right.reg].number = form.swapped ? learnt.left : learnt.right;
        return true;
    }
    const auto is_zero = [](const Value& side) { return side.is_number() && side.number == Number::exactly(0); };
    if (in.width == Width::w64 && form.relation == equal && (is_zero(left) || is_zero(right)))
        return taken == form.negated;
    reject(fmt::format("comparing {} with {} could reveal an address", describe(left), describe(right)),
           "compare a pointer only with zero, or with a pointer to the same thing, unsigned and in 64 bits");
}

Value Step::read(Reg reg) {
    const Value& value = state_[reg];
    if (value.type == Type::unset)
        reject(fmt::format("it reads r{}, which may not be set", unsigned{reg}),
               argument_registers[reg] ? "set it on every path, and again after a call or a packet load"
                                       : "set it on every path first");
    if (!value.is_usable()) reject(fmt::format("it reads r{}, which is {}", unsigned{reg}, describe(value)));
    fact_.largest_operand = std::max(fact_.largest_operand, value.is_number() ? value.number.range.high : ~uint64_t{0});
    return value;
}

Value Step::read(Operand operand, Width width) {
    if (operand.reg) return read(*operand.reg);
    const uint64_t value = zero_extend(int64_t{operand.imm}, bits_in(width) / 8);
    fact_.largest_operand = std::max(fact_.largest_operand, value);
    return Value::of(Number::exactly(value));
}

Value Step::read_number(Reg reg, std::string_view use) {
    const Value value = read(reg);
    if (!value.is_number())
        reject(fmt::format("it {} r{}, {}, which would reveal an address", use, unsigned{reg}, describe(value)));
    return value;
}

void Step::write(Reg reg, const Value& value) {
    if (reg == frame_pointer)
        reject("it changes r10, the frame pointer", "copy r10 to another register, and change that");
    state_[reg] = value;
}

void Step::return_from_call(const Value& result) {
    state_.forget(argument_registers);
    write(r0, result);
}

void Step::note(Fact::Place place) {
    Fact::Place& known = fact_.place;
    if (known.type == Type::unset) known = place;
    if (known == place) return;
    // A read of the context is translated, here and in the kernel, so it has to mean one thing.
    if (known.type == Type::context || place.type == Type::context)
        reject("it reads a field of the context on one path, and something else on another", "give each its own load");
    known = {known.type == place.type ? known.type : Type::mixed, std::nullopt};
}

void Step::reject(std::string cause, std::string remedy) const {
    throw Refusal{program_.origin(pc_), std::move(cause), std::move(remedy)};
}

void Step::unsupported(std::string cause) const {
    throw Refusal{program_.origin(pc_), std::move(cause), {}, Refusal::Kind::unsupported};
}

}  // namespace weir
