// The steps that touch memory.

#include <fmt/core.h>

#include <algorithm>

#include "vm/isa/semantics.hpp"
#include "vm/verify/arithmetic.hpp"
#include "vm/verify/step.hpp"

namespace weir {
namespace {

std::string bytes_at(Stack::Extent extent, unsigned size) {
    const int last = extent.end - static_cast<int>(size);
    return fmt::format("{} byte{} at offset {}{}", size, size == 1 ? "" : "s", extent.begin,
                       last == extent.begin ? "" : fmt::format(" to {}", last));
}

}  // namespace

void Step::operator()(const Load& in) {
    Value value = load(locate(in.from, in.size, "reads"));
    if (in.sign_extend) {
        if (fact_.place.type == Type::context) unsupported("it sign-extends a field of the context as it reads it");
        value.number = arithmetic::extend_sign(value.number, 8 * in.size);
    }
    write(in.dst, value);
}

void Step::operator()(const Store& in) { store(locate(in.to, in.size, "writes"), read(in.src, Width::w64)); }

void Step::operator()(const Atomic& in) {
    const Access access = locate(in.at, in.size, "updates");
    check_alignment(access, "updates");
    const Value old = load(access);
    if (!old.is_number()) reject(fmt::format("it updates {}, which could reveal or forge an address", describe(old)));
    const Labels labels =
        old.labels | read_number(in.src, "stores").labels | read_number(fetched_into(in), "compares with").labels;
    store(access, Value::of({}, labels));
    if (in.fetch) write(fetched_into(in), old);
}

void Step::operator()(const PacketLoad& in) {
    if (program_.hook->argument != Hook::Argument::context)
        reject(fmt::format("it reads a packet, and the {} hook has none", program_.hook->name));
    if (state_.frames.size() > 1) unsupported("it has a packet load in a called function");
    if (const Value& context = state_[r6]; context.type != Type::context || context.number != Number::exactly(0))
        reject(fmt::format("a packet load needs the context's own address in r6, which is {}", describe(context)),
               "start the program with: mov r6, r1");

    const Value index = in.index ? read_number(*in.index, "indexes the packet with") : Value::of(Number::exactly(0));
    const Number offset = arithmetic::apply(AluOp::add, 32, index.number, Number::exactly(int64_t{in.offset}));
    if (offset.range.low > std::numeric_limits<int32_t>::max())
        reject("it reads before the start of the packet", "count offsets from the packet's first byte");
    state_.packet_bytes = std::max<uint32_t>(state_.packet_bytes, offset.range.low + in.size);
    return_from_call(Value::of(any_number(in.size), constraints_.packet_labels | index.labels));
}

Step::Access Step::locate(Address address, uint8_t size, std::string_view verb) {
    Value pointer = read(address.base);
    if (pointer.is_number())
        reject(fmt::format("it {} through r{}, which is {} and not a pointer", verb, unsigned{address.base},
                           describe(pointer)));
    const bool moved = pointer.number != Number::exactly(0);
    pointer.number = arithmetic::add(pointer.number, Number::exactly(int64_t{address.offset}));
    const Stack::Extent extent{static_cast<int>(signed_low(pointer.number)),
                               static_cast<int>(signed_high(pointer.number)) + size};
    const Access access{pointer, extent, size};

    if (pointer.type == Type::context) {
        if (moved)
            reject(fmt::format("it {} through a context pointer that was moved", verb), "put the offset in the load");
        if (!program_.hook->field_at(extent.begin, size))
            reject(fmt::format("it {} {} of the context, where the {} hook has no such field", verb,
                               bytes_at(extent, size), program_.hook->name));
    } else if (pointer.type == Type::stack) {
        if (extent.begin < -stack_size || extent.end > 0)
            reject(fmt::format("it {} {} from r10, outside the stack", verb, bytes_at(extent, size)),
                   fmt::format("stay within the {} bytes below r10", stack_size));
        check_alignment(access, verb);
        uint16_t& frame_size = facts_.frame_sizes[state_.frames[pointer.frame].function];
        frame_size = std::max<int>(frame_size, -extent.begin);
    } else if (extent.begin < 0 || extent.end > int64_t{program_.memory_size}) {
        reject(fmt::format("it {} {}, outside the {} bytes of memory", verb, bytes_at(extent, size),
                           program_.memory_size));
    }

    const bool in_caller = pointer.type == Type::stack && pointer.frame + 1U != state_.frames.size();
    note({pointer.type, access.is_exact() && !in_caller ? std::optional(extent.begin) : std::nullopt});
    return access;
}

void Step::check_alignment(const Access& access, std::string_view verb) const {
    if (access.pointer.number.bits.possible() % access.size != 0)
        reject(fmt::format("it {} {}, which may not be aligned", verb, bytes_at(access.extent, access.size)),
               fmt::format("make the offset a multiple of {}", access.size));
}

Value Step::load(const Access& access) const {
    Value value = access.pointer.type == Type::stack ? load_from_stack(access)
                                                     : Value::of(any_number(access.size), constraints_.packet_labels);
    value.labels |= access.pointer.labels;
    return value;
}

Value Step::load_from_stack(const Access& access) const {
    const Stack& stack = state_.frames[access.pointer.frame].stack;
    if (const Value* stored = access.is_exact() ? stack.stored_at(access.extent) : nullptr) {
        Value value = *stored;
        value.number = arithmetic::truncate(value.number, 8 * access.size);
        return value;
    }
    if (stack.holds_numbers(access.extent)) return Value::of(any_number(access.size), stack.labels_in(access.extent));
    const std::string what = bytes_at(access.extent, access.size);
    if (stack.holds_pointer(access.extent))
        reject(fmt::format("it reads {} from r10, which could reveal part of an address", what),
               "read a stored pointer whole, from a fixed offset");
    reject(fmt::format("it reads {} from r10, which may not have been written", what),
           "write there on every path first");
}

void Step::store(const Access& access, Value value) {
    if (access.pointer.type == Type::context) reject("it writes to the context, which is read-only");
    const bool on_stack = access.pointer.type == Type::stack;
    if (!value.is_number()) {
        if (!on_stack || !access.is_exact() || access.size != sizeof(uint64_t))
            reject(fmt::format("it stores {}, which could reveal an address", describe(value)),
                   "a pointer may only be stored whole, at a fixed offset on the stack");
        if (value.type == Type::stack && value.frame > access.pointer.frame)
            reject("it stores a pointer to its stack in its caller's, where it would outlive the call");
    }
    if (!on_stack) return;

    Stack& stack = state_.frames[access.pointer.frame].stack;
    value.number = arithmetic::truncate(value.number, 8 * access.size);
    value.labels |= access.pointer.labels;
    if (access.is_exact())
        stack.store(access.extent, value);
    else
        stack.blur(access.extent, value.labels);
}

}  // namespace weir
