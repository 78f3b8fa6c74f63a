// Calls, and the contracts of helpers.

#include <fmt/core.h>
#include <linux/bpf.h>

#include <algorithm>
#include <cctype>

#include "vm/verify/step.hpp"

namespace weir {
namespace {

using Argument = Helper::Argument;

constexpr int64_t max_buffer_size = 1 << 29;
constexpr size_t max_references = 16;
constexpr int64_t max_errno = 4095;

Reg register_of(unsigned index) { return static_cast<Reg>(r1 + index); }

}  // namespace

void Step::operator()(const CallKernel& in) const {
    unsupported(fmt::format("it calls the kernel's function {}", in.btf_id));
}

void Step::operator()(const CallLocal&) const {
    if (state_.debts.lock != 0) reject("it calls a function while it holds a lock", "call bpf_spin_unlock first");
}

void Step::operator()(const CallHelper& in) {
    Call call{helper_called(in)};
    const uint32_t number = call.helper.number;
    if (state_.debts.lock != 0 && number != BPF_FUNC_spin_unlock)
        reject(fmt::format("it calls bpf_{} while it holds a lock", call.helper.name), "call bpf_spin_unlock first");
    for (unsigned index = 0; index < call.helper.arguments.size(); ++index) check_argument(call, index);

    const uint32_t bytes = std::min<uint64_t>(call.buffer_bytes, UINT32_MAX);
    fact_.buffer_bytes = std::max(fact_.buffer_bytes, bytes);
    if (subject_.constraints.prices_helpers && !subject_.is_free(pc_)) state_.cost += call.helper.price(bytes);

    const bool map_is_known = call.map.type == Type::map && !call.map.is_member;
    if (!map_is_known || (!first_visit_ && fact_.map != call.map.subject))
        fact_.map.reset();
    else
        fact_.map = call.map.subject;

    if (number == BPF_FUNC_tail_call) {
        if (state_.frames.size() > 1) unsupported("it makes a tail call from a called function");
        require_no_debts("makes a tail call");
        facts_.tail_calls = true;
    }
    if (number == BPF_FUNC_loop) return;
    finish(call);
}

const Helper& Step::helper_called(const CallHelper& in) {
    const Hook& hook = *program_.hook;
    if (in.number.reg && hook.kernel_type != 0) unsupported("it calls through a register, which Linux cannot do");
    const Value number = read(in.number, Width::w64);
    if (!number.is_number() || !number.number.is_constant())
        reject(fmt::format("the helper's number is {}", describe(number)), "call one helper, by a constant");
    const int64_t id = signed_low(number.number);
    const Helper* helper = find_helper(hook, id);
    if (!helper) {
        const Helper* elsewhere = find_helper(id);
        if (!elsewhere) unsupported(fmt::format("it calls helper {}, which weir does not model", id));
        reject(fmt::format("it calls bpf_{}, which the {} hook does not offer", elsewhere->name, hook.name));
    }
    note({Type::number, static_cast<int32_t>(helper->number)});
    if (!fact_.place.offset) reject("it calls different helpers on different paths", "call one helper, by a constant");
    return *helper;
}

void Step::check_argument(Call& call, unsigned index) {
    const Reg reg = register_of(index);
    switch (const Argument argument = call.helper.arguments[index]) {
    case Argument::none:
    case Argument::size:  // Checked with its buffer.
    case Argument::size_or_zero: return;
    case Argument::number: read_number(reg, "passes a helper"); return;
    case Argument::context: argument_of_type(call, reg, Type::context); return;
    case Argument::socket: argument_of_type(call, reg, Type::socket); return;
    case Argument::callback: argument_of_type(call, reg, Type::function); return;
    case Argument::map: return check_map(call, reg);
    case Argument::key: return check_buffer(call, reg, Number::exactly(spec_of(call.map).key_size), Use::read);
    case Argument::value: return check_buffer(call, reg, Number::exactly(spec_of(call.map).value_size), Use::read);
    case Argument::value_out: return check_buffer(call, reg, Number::exactly(spec_of(call.map).value_size), Use::write);
    case Argument::in:
    case Argument::out:
    case Argument::in_out:
    case Argument::in_or_null: return check_sized_buffer(call, index);
    case Argument::format: check_sized_buffer(call, index); return check_format(call);
    case Argument::lock: return check_lock(call, reg);
    case Argument::callback_data:
        if (!read(reg).is_number() && read(reg).type != Type::stack)
            bad_argument(call, reg, "a pointer to the stack, or NULL");
        return;
    case Argument::record_size: {
        const Value& size = read(reg);
        if (!size.is_number() || !size.number.is_constant() || size.number.range.high > max_buffer_size)
            bad_argument(call, reg, "a constant size");
        call.record_size = size.number.range.low;
        return;
    }
    case Argument::record:
    case Argument::held_socket:
        call.released =
            argument_of_type(call, reg, argument == Argument::record ? Type::record : Type::socket).identity;
        if (!std::ranges::binary_search(state_.debts.references, call.released))
            bad_argument(call, reg, "one that the program has taken");
        return;
    }
}

/// A pointer to the very start of something.
const Value& Step::argument_of_type(const Call& call, Reg reg, Type type) {
    const Value& value = read(reg);
    if (value.type != type || value.maybe_null)
        bad_argument(call, reg, describe(Value::pointer(type)), value.type == type ? "compare it with NULL first" : "");
    if (value.number != Number::exactly(0)) bad_argument(call, reg, "one that has not been moved");
    return value;
}

void Step::check_map(Call& call, Reg reg) {
    call.map = argument_of_type(call, reg, Type::map);
    const MapSpec& spec = spec_of(call.map);
    const MapKind& kind = *map_kind(spec.type);
    if (!(kind.uses & call.helper.map_use) || (call.helper.number == BPF_FUNC_map_lookup_percpu_elem && !kind.per_cpu))
        reject(fmt::format("bpf_{} does not work on {}, which is of type {}", call.helper.name, spec.name, kind.name));
    if (call.helper.changes_map() && (spec.frozen || (spec.flags & BPF_F_RDONLY_PROG)))
        reject(fmt::format("bpf_{} would change {}, which is read-only", call.helper.name, spec.name));
}

void Step::check_sized_buffer(Call& call, unsigned index) {
    const Argument argument = call.helper.arguments[index];
    const Reg reg = register_of(index), size_reg = register_of(index + 1);
    const Value& size = read(size_reg);
    if (!size.is_number() || size.number.range.high > max_buffer_size)
        bad_argument(call, size_reg, "a size that fits the buffer",
                     "bound it first, with an unsigned comparison or a mask");
    if (call.helper.arguments[index + 1] == Argument::size && size.number.range.low == 0)
        bad_argument(call, size_reg, "a size above 0");
    if (argument == Argument::in_or_null && read(reg).is_zero() && size.is_zero()) return;
    check_buffer(call, reg, size.number,
                 argument == Argument::out      ? Use::write
                 : argument == Argument::in_out ? Use::update
                                                : Use::read);
}

void Step::check_buffer(Call& call, Reg reg, const Number& size, Use use) {
    const bool is_whole = size.is_constant() && !(call.helper.traits & Helper::spares_on_failure);
    const Access access{reg, read(reg), static_cast<int64_t>(size.range.high), use, call.helper.name, is_whole};
    const Value& pointer = access.pointer;
    if (pointer.is_number()) bad_argument(call, reg, "a pointer to its buffer");
    if (pointer.is_in_packet() && !(call.helper.traits & Helper::takes_packet))
        bad_argument(call, reg, "a buffer outside the packet", "copy the bytes to the stack first");
    check(access);
    call.buffer_bytes += access.size;
    if (pointer.type != Type::stack || access.size == 0) return;
    if (use != Use::write) check_written(access);
    if (use != Use::read) call.outputs.emplace_back(access, access.is_exact() ? size.range.low : 0);
}

/// Only as many of r3 to r5 are printed as the format asks for, and the rest may be anything.
void Step::check_format(Call& call) {
    std::string format;
    for (uint64_t at = 0; at < state_[r2].number.range.high && format.size() < stack_size; ++at) {
        const std::optional<uint8_t> byte = constant_byte(state_[r1], at);
        if (!byte) unsupported("it prints with a format that is not a constant", true);
        if (*byte == 0) break;
        format += static_cast<char>(*byte);
    }
    if (format.size() == stack_size)
        unsupported(fmt::format("it prints with a format of {} bytes or more", stack_size));
    effort_ += format.size() / 4;
    unsigned index = 2;
    for (size_t at = 0; index < 5 && (at = format.find('%', at)) != format.npos; ++at) {
        at = std::min(format.find_first_not_of("0123456789+- l", at + 1), format.size());
        const std::string_view conversion = std::string_view(format).substr(at);
        if (conversion.starts_with('%')) continue;
        const Reg reg = register_of(index++);
        if (conversion.starts_with("pI") || conversion.starts_with("pi"))
            check_buffer(call, reg, Number::exactly(conversion.substr(2).starts_with('4') ? 4 : 16), Use::read);
        else if (conversion.starts_with('s'))
            check_string(call, reg);
        else if (conversion.starts_with('p') && conversion.size() > 1 &&
                 std::isalnum(static_cast<unsigned char>(conversion[1])))
            reject(fmt::format("it prints with %{}, for which Linux would take a number as an address",
                               conversion.substr(0, 2)),
                   "use %llx");
        else
            read_number(reg, "prints");
    }
}

/// It must end in a byte that is known to be zero, since nothing else stops the kernel from printing what follows.
void Step::check_string(Call& call, Reg reg) {
    check_buffer(call, reg, Number::exactly(1), Use::read);
    const Value& text = state_[reg];
    const int64_t most = text.type == Type::stack ? -signed_high(text.number) : stack_size;
    for (int64_t size = 1; size <= most; ++size, ++effort_)
        if (constant_byte(text, size - 1) == 0) return check_buffer(call, reg, Number::exactly(size), Use::read);
    unsupported("it prints a string that is not known to end");
}

void Step::check_lock(const Call& call, Reg reg) {
    const Value& pointer = read(reg);
    const bool is_lock = pointer.type == Type::map_value && !pointer.maybe_null && pointer.number.is_constant() &&
                         spec_of(pointer).lock_offset == pointer.number.range.low && !spec_of(pointer).frozen;
    if (!is_lock) bad_argument(call, reg, "a pointer to the struct bpf_spin_lock in a map's value");
    uint32_t& held = state_.debts.lock;
    if (pointer.identity == 0)
        reject("it locks or unlocks a value that comes from different look-ups", "lock and unlock on each path");
    if (call.helper.number == BPF_FUNC_spin_unlock && held != pointer.identity)
        reject("it unlocks a lock that it does not hold");
    held = call.helper.number == BPF_FUNC_spin_lock ? pointer.identity : 0;
}

void Step::finish(const Call& call) {
    void_pointers(call);
    return_from_call(result_of(call));
    for (const auto& [access, written] : call.outputs) {
        Stack& stack = stack_of(access.pointer);
        stack.blur(access.extent());
        const Extent sure{access.extent().begin, access.extent().begin + written};
        if (written == 0 || stack.holds_numbers(sure)) continue;
        if (call.helper.traits & Helper::spares_on_failure) {
            on_success_ = state_;
            on_success_->frames[access.pointer.subject].stack.fill(sure);
            (*on_success_)[r0].number = Number::exactly(0);
            state_[r0].number = signed_between(-max_errno, -1);
        } else {
            stack.fill(sure);
        }
    }
}

/// Those into a packet that may have moved, and those to what was given back.
void Step::void_pointers(const Call& call) {
    const bool moves = call.helper.traits & Helper::moves_packet;
    facts_.changes_packet |= moves || (call.helper.traits & Helper::changes_packet);
    if (moves) {
        state_.sizes = {};
        state_.history.length_check.reset();
    }
    if (!moves && call.released == 0) return;
    std::erase(state_.debts.references, call.released);
    state_.for_each_value([&](Value& value) {
        if (moves && value.is_of_packet()) value = {.type = Type::moved, .subject = pc_};
        if (moves && value.tie.group == Tie::packet_length) value.tie = {};
        if (call.released != 0 && value.identity == call.released) value = {.type = Type::released, .subject = pc_};
    });
}

Value Step::result_of(const Call& call) {
    using Result = Helper::Result;
    const Result result = call.helper.result;
    if (result == Result::nothing) return {};
    if (result == Result::number) return Value::of({});
    if (result != Result::element) {
        const Value taken = fresh_pointer(result == Result::record ? Type::record : Type::socket, call.record_size);
        auto& references = state_.debts.references;
        if (references.size() == max_references)
            reject(fmt::format("it holds more than {} records and sockets at once", max_references));
        references.insert(std::ranges::upper_bound(references, taken.identity), taken.identity);
        return taken;
    }

    const MapSpec& spec = spec_of(call.map);
    const bool gives_map = map_kind(spec.type)->element == MapKind::Element::map;
    if (gives_map && (!spec.inner || *spec.inner >= program_.maps->size()))
        reject(fmt::format("{} is a map of maps that does not say what its members are like", spec.name));
    Value element =
        gives_map ? fresh_pointer(Type::map, *spec.inner) : fresh_pointer(Type::map_value, call.map.subject);
    if (!map_kind(spec_of(element).type))
        unsupported(fmt::format("the members of {} are of a type that weir does not model", spec.name));
    element.is_member = gives_map || call.map.is_member;
    return element;
}

void Step::bad_argument(const Call& call, Reg reg, std::string_view wanted, std::string remedy) const {
    reject(fmt::format("argument {} of bpf_{} is {}, and must be {}", unsigned{reg}, call.helper.name,
                       describe(state_[reg]), wanted),
           std::move(remedy));
}

}  // namespace weir
