#include "user/run/trace.hpp"

#include <fmt/format.h>

#include "vm/isa/assembly.hpp"
#include "vm/program/helper.hpp"
#include "vm/runtime/address_space.hpp"

namespace weir {
namespace {

uint64_t cut(uint64_t value, unsigned size) { return value & low_bits<uint64_t>(8 * size); }

/// As tcpdump would have it: the bytes in the order of the wire.
std::string packet_bytes(int64_t offset, unsigned size, std::string_view sign, uint64_t big_endian) {
    return fmt::format("packet[{}:{}] {} 0x{:0{}x}", offset, size, sign, big_endian, 2 * size);
}

/// The name of the map that a helper is called with, if it takes one. Only the interpreter's addresses tell that.
std::string_view map_given(const Helper& helper, const Registers& registers, const Maps& maps) {
    const auto argument = std::ranges::find(helper.arguments, Helper::Argument::map);
    if (argument == helper.arguments.end()) return {};
    return maps[AddressSpace::offset_of(registers[r1 + (argument - helper.arguments.begin())])].name;
}

}  // namespace

void Trace::step(size_t program, Pc pc, const Registers& registers) {
    // After a tail call, the registers are the new program's and tell nothing of the call.
    const bool is_tail_call =
        last_ && pc == 0 && std::holds_alternative<CallHelper>(programs_[last_->program].code()[last_->pc]);
    if (is_tail_call)
        effects_.push_back("tail call to " + printable(programs_[program].program().name));
    else if (std::string what = last_ ? effect(*last_, registers) : ""; !what.empty())
        effects_.push_back(std::move(what));
    if (!programs_[program].program().origin(pc).is_added) start_line(program, pc);
    last_ = {program, pc, registers};
}

std::string Trace::finish() {
    if (last_ && std::holds_alternative<PacketLoad>(programs_[last_->program].code()[last_->pc]))
        effects_.emplace_back("past the packet's end");
    end_line();
    last_.reset();
    return std::exchange(text_, {});
}

void Trace::start_line(size_t program, Pc pc) {
    const Verified& verified = programs_[program];
    const SourcePlace place = source_place(file_, verified.program(), pc);
    // A compiler gives line 0 to what it has merged from several lines. That goes with the line before.
    if (!line_.empty() && (place.line == 0 ? place_.line != 0 : place == place_)) return;
    end_line();
    place_ = place;
    line_ = place.line != 0 ? fmt::format("{:<20} {}", place.label(), place.code())
                            : fmt::format("{:>4}: {}", pc, disassemble(verified.code()[pc]));
}

void Trace::end_line() {
    if (line_.empty()) return;
    text_ += effects_.empty() ? fmt::format("  {}\n", line_)
                              : fmt::format("  {:<76}  | {}\n", line_, fmt::join(effects_, ", "));
    line_.clear();
    effects_.clear();
}

std::string Trace::effect(const Step& step, const Registers& after) {
    if (programs_[step.program].program().origin(step.pc).is_added) return {};
    const Instruction& instruction = programs_[step.program].code()[step.pc];
    const auto value_of = [&](Operand operand) { return operand.reg ? step.before[*operand.reg] : operand.imm; };
    if (const auto* in = std::get_if<Load>(&instruction)) return access(step, in->from, in->size, "=", after[in->dst]);
    if (const auto* in = std::get_if<Store>(&instruction))
        return access(step, in->to, in->size, "<-", value_of(in->src));
    if (const auto* in = std::get_if<Atomic>(&instruction))
        return access(step, in->at, in->size, in->op == AtomicOp::add ? "+=" : "atomically with", value_of(in->src));
    if (const auto* in = std::get_if<PacketLoad>(&instruction))
        return packet_bytes(static_cast<int32_t>((in->index ? value_of(*in->index) : 0) + in->offset), in->size, "=",
                            after[r0]);
    if (const auto* in = std::get_if<CallHelper>(&instruction)) return helper_call(step, *in, after[r0]);
    return {};
}

std::string Trace::access(const Step& step, Address at, unsigned size, std::string_view sign, uint64_t value) {
    const Verified& verified = programs_[step.program];
    const Fact::Place place = verified.facts().at[step.pc].place;
    const std::string offset = place.offset ? std::to_string(*place.offset) : "?";
    const auto plain = [&](std::string_view name) {
        return fmt::format("{}[{}:{}] {} {}", name, offset, size, sign, cut(value, size));
    };
    switch (place.type) {
    case Type::packet:
        return packet_bytes(static_cast<int64_t>(step.before[at.base] + at.offset - packet_start_), size, sign,
                            swap_bytes(value) >> (64 - 8 * size));
    case Type::context: {
        const ContextField* field = place.offset ? verified.program().hook->field_at(*place.offset, size) : nullptr;
        if (field && field->kind == ContextField::Kind::data) packet_start_ = value;
        if (!field || field->kind != ContextField::Kind::number) return {};
        return fmt::format("{} {} {}", field->name, sign, cut(value, size));
    }
    case Type::stack: return size < 8 ? plain("stack") : "";  // A whole word may be a pointer that was spilled.
    case Type::map_value: return plain("value");
    case Type::packet_meta: return plain("metadata");
    case Type::record: return plain("record");
    default: return {};
    }
}

std::string Trace::helper_call(const Step& step, const CallHelper& call, uint64_t result) const {
    const Program& program = programs_[step.program].program();
    const Helper* helper =
        find_helper(*program.hook, call.number.reg ? step.before[*call.number.reg] : call.number.imm);
    std::string text = fmt::format("{}({})", helper->name, printable(map_given(*helper, step.before, *program.maps)));
    if (helper->map_use == tail_calls) return text + " failed";
    // The step after `bpf_loop` is in its callback, where there is no result yet.
    if (helper->result == Helper::Result::nothing || helper->name == "loop") return text;
    if (helper->result == Helper::Result::number) return fmt::format("{} = {}", text, static_cast<int64_t>(result));
    return text + (result != 0 ? " = a pointer" : " = null");
}

}  // namespace weir
