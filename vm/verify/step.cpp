#include "vm/verify/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "vm/isa/assembly.hpp"
#include "vm/isa/semantics.hpp"
#include "vm/verify/arithmetic.hpp"
#include "vm/verify/verdicts.hpp"

namespace weir {

Step::Step(const Subject& subject, Facts& facts, State& state, Pc pc)
    : subject_(subject),
      program_(subject.program),
      facts_(facts),
      fact_(facts.at[pc]),
      state_(state),
      pc_(pc),
      first_visit_(!std::exchange(fact_.reached, true)) {
    fact_.packet_bytes = std::min(fact_.packet_bytes, state.sizes.loadable);
}

void Step::operator()(const Alu& in) {
    const Value src = read(in.src, in.width);
    const Value dst = reads_destination(in.op) ? read(in.dst) : Value::of(Number::exactly(0));
    Value result = dst.is_number() && src.is_number()
                       ? Value::of(arithmetic::compute(in.op, in.width, dst.number, src.number))
                       : pointer_arithmetic(in, dst, src);
    result.tie = result.number.is_constant() ? Tie{} : tie_after(in, dst, src);
    write(in.dst, result);
}

/// The result stays tied to an operand if it is that operand, perhaps shifted, plus a constant.
Tie Step::tie_after(const Alu& in, const Value& dst, const Value& src) {
    if (in.op == AluOp::sub && in.width == Width::w64 && dst.type == Type::packet_end && src.type == Type::packet &&
        src.number.is_constant())
        return Tie{Tie::packet_length}.plus(-signed_low(src.number));
    const auto lineage = arithmetic::lineage(in.op, in.width, dst.number, src.number);
    if (!lineage || (!lineage->from_src && !src.is_number())) return {};
    const Tie& tie = (lineage->from_src ? state_.tied(state_[*in.src.reg]) : dst).tie;
    return tie.shifted(lineage->shift).plus(static_cast<int64_t>(lineage->step));
}

Value Step::pointer_arithmetic(const Alu& in, const Value& dst, const Value& src) const {
    const bool whole = in.width == Width::w64;
    if (whole && in.op == AluOp::mov) return src;
    // clang makes the 32-bit distance between two pointers like this.
    if (in.op == AluOp::mov && src.is_of_packet()) return Value{.type = Type::packet_low};
    if (!whole && in.op == AluOp::sub && dst.is_of_packet() && src.is_of_packet() && !distance_between(dst, src))
        return Value::of(any_number(4));
    if (const auto distance = in.op == AluOp::sub ? distance_between(dst, src) : std::nullopt)
        return Value::of(arithmetic::truncate(*distance, bits_in(in.width)));

    const bool moves =
        (in.op == AluOp::add && dst.is_number() != src.is_number()) || (in.op == AluOp::sub && src.is_number());
    Value pointer = dst.is_number() ? src : dst;
    const Value& amount = dst.is_number() ? dst : src;
    if (!whole || !moves)
        reject(fmt::format("{} on {} could reveal or forge an address", mnemonic(in.op, in.width), describe(pointer)),
               "a pointer may only be copied, or moved by adding or subtracting a number, in 64 bits");
    if (amount.is_zero()) return pointer;
    if (pointer.maybe_null) reject(fmt::format("it moves {}", describe(pointer)), "compare it with NULL first");
    if (pointer.type == Type::packet_end || pointer.type == Type::packet_low || pointer.type == Type::map ||
        pointer.type == Type::function)
        reject(fmt::format("it moves {}, which has to stay as it is", describe(pointer)));

    pointer.number = arithmetic::compute(in.op, in.width, dst.number, src.number);
    if (!is_pointer_offset(pointer.number) || !is_pointer_offset(amount.number))
        reject(fmt::format("it moves {} by {}", describe(pointer), describe(amount)),
               "bound that number first, with a comparison or a mask");
    if (pointer.room != Value::no_room) {
        const int64_t room =
            in.op == AluOp::add ? pointer.room - signed_high(amount.number) : pointer.room + signed_low(amount.number);
        pointer.room = std::clamp<int64_t>(room, Value::no_room, INT32_MAX);
    }
    return pointer;
}

/// Only where the difference tells nothing of where things are.
std::optional<Number> Step::distance_between(const Value& later, const Value& earlier) const {
    for (const Value* side : {&later, &earlier})
        if (side->is_number() || side->maybe_null || side->type == Type::packet_low) return std::nullopt;
    const auto negated = [](const Number& n) { return arithmetic::subtract(Number::exactly(0), n); };
    const auto to_end = [&](const Value& pointer) {
        const int64_t most = max_direct_bytes - signed_low(pointer.number);
        return signed_between(std::min(state_.sizes.room_of(pointer), most), most);
    };
    if (later.type == Type::packet_end && earlier.type == Type::packet) return to_end(earlier);
    if (later.type == Type::packet && earlier.type == Type::packet_end) return negated(to_end(later));
    if (later.is_in_packet() && earlier.is_in_packet() && later.type != earlier.type) return Number{};

    const bool is_one_of_many = later.type == Type::map_value || later.type == Type::map;
    if (!later.same_kind(earlier) || later.type == Type::socket ||
        (is_one_of_many && (later.identity == 0 || later.identity != earlier.identity)))
        return std::nullopt;
    if (later.tie.is_parallel(earlier.tie)) return Number::exactly(int64_t{later.tie.delta} - earlier.tie.delta);
    return arithmetic::subtract(later.number, earlier.number);
}

void Step::operator()(const ByteSwap& in) {
    const Value& value = read_number(in.dst, "swaps the bytes of");
    write(in.dst, Value::of(arithmetic::reorder(in, value.number)));
}

void Step::operator()(const LoadImmediate& in) {
    using enum LoadImmediate::Source;
    if (in.source == number) return write(in.dst, Value::of(Number::exactly(in.value)));
    if (in.source == code)
        return write(in.dst, Value::pointer(Type::function, subject_.graph.function_at(callback_of(in, pc_))));
    if (in.source != map_index && in.source != map_index_value)
        unsupported("it refers to something of a running kernel's, by number");

    const auto index = static_cast<MapIndex>(in.value);
    const uint64_t offset = in.value >> 32;
    if (index >= program_.maps->size() || (*program_.maps)[index].is_template)
        reject(fmt::format("there is no map {}", index));
    Value pointer = Value::pointer(in.source == map_index ? Type::map : Type::map_value, index);
    const MapSpec& spec = spec_of(pointer);
    if (!map_kind(spec.type))
        unsupported(fmt::format("the map {} is of type {}, which weir does not model", spec.name, spec.type));
    if (in.source == map_index ? offset != 0 : !spec.is_global_data || offset >= spec.value_size)
        reject(fmt::format("it refers to offset {} of {}, which has no such variable", offset, spec.name));
    pointer.number = Number::exactly(offset);
    pointer.identity = identity_of_global(index);
    write(in.dst, pointer);
}

void Step::operator()(const Exit&) {
    // Between functions r0 may be anything, even unset. The caller is checked if it reads it.
    if (state_.frames.size() > 1) return;
    require_no_debts("ends");
    check_verdict(read_number(r0, "returns"));
}

void Step::check_verdict(const Value& verdict) const {
    const Hook& hook = *program_.hook;
    if (verdict.number.range.high > hook.max_verdict)
        reject(fmt::format("it returns {}, and the {} hook takes 0 to {}", describe(verdict), hook.name,
                           hook.max_verdict));
    if (const auto forbidden = forbidden_verdict(hook, verdict.number, subject_.constraints.verdicts))
        reject(fmt::format("it may return {}, and \"{}\" is not among the policy's actions", forbidden->description,
                           name_of(forbidden->action)),
               fmt::format("return {}", hook.verdict_name(hook.neutral_verdict)));
}

void Step::require_no_debts(std::string_view action) const {
    if (state_.debts.lock != 0)
        reject(fmt::format("it {} while it holds a lock", action), "call bpf_spin_unlock on every path first");
    if (state_.debts.references.empty()) return;
    reject(fmt::format("it {} while it holds a record or a socket", action),
           "submit, discard or release it on every path first",
           {{program_.origin(state_.debts.references.front() - identity_from(0)), "it is taken here"}});
}

const Value& Step::read(Reg reg) {
    const Value& value = state_[reg];
    if (value.type == Type::unset)
        reject(fmt::format("it reads r{}, which may not be set", unsigned{reg}),
               argument_registers[reg] ? "set it on every path, and again after a call or a packet load"
                                       : "set it on every path first");
    if (!value.is_usable()) {
        std::string cause = fmt::format("it reads r{}, which is {}", unsigned{reg}, describe(value));
        if (value.type == Type::mixed) reject(std::move(cause));
        reject(std::move(cause),
               value.type == Type::moved ? "read data and data_end again after that call, and check them again" : "",
               {{program_.origin(value.subject), "that happens here"}});
    }
    fact_.largest_operand = std::max(fact_.largest_operand, value.is_number() ? value.number.range.high : ~uint64_t{0});
    return value;
}

Value Step::read(Operand operand, Width width) {
    if (operand.reg) return read(*operand.reg);
    const uint64_t value = zero_extend(int64_t{operand.imm}, bits_in(width) / 8);
    fact_.largest_operand = std::max(fact_.largest_operand, value);
    return Value::of(Number::exactly(value));
}

const Value& Step::read_number(Reg reg, std::string_view use) {
    const Value& value = read(reg);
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

/// A pointer that may be null. Whatever this instruction gave on an earlier visit is another pointer.
Value Step::fresh_pointer(Type type, uint32_t subject) {
    Value pointer = Value::pointer(type, subject);
    pointer.maybe_null = true;
    pointer.identity = identity_from(pc_);
    if (std::ranges::binary_search(state_.debts.references, pointer.identity))
        reject("it takes another record or socket while it holds the last one from here",
               "give each back before taking the next");
    if (first_visit_) return pointer;
    effort_ += state_.size() / values_per_step;
    state_.for_each_value([&](Value& value) {
        if (value.identity == pointer.identity) value.identity = 0;
    });
    return pointer;
}

void Step::note(Fact::Place place) {
    Fact::Place& known = fact_.place;
    if (known.type == Type::unset) known = place;
    if (known == place) return;
    // An access to the context is translated, here and in the kernel, so it has to mean one thing.
    if (known.type == Type::context || place.type == Type::context)
        reject("it touches a field of the context on one path, and something else on another",
               "give each its own instruction");
    known = {known.type == place.type ? known.type : Type::mixed, std::nullopt};
}

void Step::reject(std::string cause, std::string remedy, std::vector<Refusal::Note> notes) const {
    for (const auto& turn : state_.history.turns | std::views::reverse)
        if (turn)
            notes.push_back({program_.origin(turn->pc),
                             fmt::format("on the way, this branch is {}taken: {}", turn->taken ? "" : "not ",
                                         disassemble(subject_.code[turn->pc]))});
    throw Unproven{
        {program_.origin(pc_), std::move(cause), std::move(remedy), Refusal::Kind::rejected, std::move(notes)},
        pc_,
        state_.history.joined};
}

void Step::unsupported(std::string cause, bool depends_on_path) const {
    throw Unproven{{program_.origin(pc_), std::move(cause), {}, Refusal::Kind::unsupported},
                   pc_,
                   state_.history.joined && depends_on_path};
}

}  // namespace weir
