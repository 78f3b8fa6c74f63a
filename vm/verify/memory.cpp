// The steps that touch memory.

#include <fmt/core.h>
#include <linux/bpf.h>
#include <linux/filter.h>

#include <algorithm>

#include "vm/isa/semantics.hpp"
#include "vm/verify/arithmetic.hpp"
#include "vm/verify/observer.hpp"
#include "vm/verify/step.hpp"

namespace weir {

std::string Step::Access::describe() const {
    const int64_t first = signed_low(pointer.number), last = signed_high(pointer.number);
    return fmt::format("{}{} {} {} byte{} at offset {}{}", helper.empty() ? "it" : "bpf_", helper,
                       use == Use::read    ? "reads"
                       : use == Use::write ? "writes"
                                           : "updates",
                       size, size == 1 ? "" : "s", first, last == first ? "" : fmt::format(" to {}", last));
}

void Step::operator()(const Load& in) {
    Value value = load(locate(in.from, in.size, Use::read));
    if (in.sign_extend) {
        if (fact_.place.type == Type::context) unsupported("it sign-extends a field of the context as it reads it");
        value = Value::of(arithmetic::extend_sign(value.number, 8 * in.size));
    }
    write(in.dst, value);
}

void Step::operator()(const Store& in) {
    const Access access = locate(in.to, in.size, Use::write);
    // Registers are spilled in four or eight bytes.
    if (in.src.reg && access.pointer.type == Type::stack && in.size >= 4) state_.tied(state_[*in.src.reg]);
    store(access, read(in.src, Width::w64));
}

void Step::operator()(const Atomic& in) {
    const Access access = locate(in.at, in.size, Use::update);
    if (access.pointer.is_in_packet() || access.pointer.type == Type::context)
        reject(fmt::format("it is atomic through {}", describe(access.pointer)), "use a plain load and store");
    check_alignment(access);
    const Value old = load(access);
    if (!old.is_number()) reject(fmt::format("it updates {}, which could reveal or forge an address", describe(old)));
    read_number(in.src, "stores");
    read_number(fetched_into(in), "compares with");
    store(access, Value::of({}));
    if (in.fetch) write(fetched_into(in), old);
}

void Step::operator()(const PacketLoad& in) {
    if (!program_.hook->has_packet_loads)
        reject(fmt::format("it is a packet load, and the {} hook has none", program_.hook->name));
    if (state_.frames.size() > 1) unsupported("it has a packet load in a called function");
    if (const Value& context = state_[r6]; context.type != Type::context || context.number != Number::exactly(0))
        reject(fmt::format("a packet load needs the context's own address in r6, which is {}", describe(context)),
               "start the program with: mov r6, r1");
    require_no_debts("has a packet load, which can end the program,");

    const Value index = in.index ? read_number(*in.index, "indexes the packet with") : Value::of(Number::exactly(0));
    const Number offset = arithmetic::apply(AluOp::add, 32, index.number, Number::exactly(int64_t{in.offset}));
    if (offset.range.low >= static_cast<uint32_t>(SKF_LL_OFF) && offset.range.low < static_cast<uint32_t>(SKF_AD_OFF))
        unsupported("it reads at a negative offset, which Linux counts from a header that a capture does not mark");
    if (offset.range.low > INT32_MAX)
        reject("it reads before the start of the packet", "count offsets from the packet's first byte");
    // A packet that is too short gets the verdict 0, which no `exit` shows.
    if (offset.range.high + in.size > state_.sizes.loadable) check_verdict(Value::of(Number::exactly(0)));
    state_.sizes.loadable = std::max<uint32_t>(state_.sizes.loadable, offset.range.low + in.size);
    return_from_call(Value::of(any_number(in.size)));
}

Step::Access Step::locate(Address address, uint8_t size, Use use) {
    Access access{address.base, read(address.base), size, use};
    Value& pointer = access.pointer;
    if (pointer.is_number())
        reject(fmt::format("it goes through r{}, which is {} and not a pointer", unsigned{address.base},
                           describe(pointer)),
               pointer.is_zero() ? "do not use a pointer on the path where it is NULL" : "");
    const bool was_moved = pointer.number != Number::exactly(0);
    pointer.number = pointer.number.is_constant()
                         ? Number::exactly(pointer.number.range.low + address.offset)
                         : arithmetic::add(pointer.number, Number::exactly(int64_t{address.offset}));
    if (pointer.room != Value::no_room)
        pointer.room = std::clamp<int64_t>(int64_t{pointer.room} - address.offset, Value::no_room, INT32_MAX);

    if (pointer.type != Type::context) {
        check(access);
    } else if (was_moved) {
        reject("it goes through a context pointer that was moved", "put the offset in the load or the store");
    } else if (!program_.hook->field_at(address.offset, size, use != Use::read)) {
        const ContextField* field = program_.hook->field_at(address.offset, size);
        reject(field ? fmt::format("it writes to the context's {}, which at the {} hook is read-only", field->name,
                                   program_.hook->name)
                     : fmt::format("{} of the context, where the {} hook has no such field", access.describe(),
                                   program_.hook->name));
    }
    if (pointer.type == Type::stack) check_alignment(access);

    const bool in_caller = pointer.type == Type::stack && pointer.subject + 1 != state_.frames.size();
    note(
        {pointer.type, access.is_exact() && !in_caller ? std::optional<int32_t>(access.extent().begin) : std::nullopt});
    return access;
}

/// That the bytes exist, and may be used so.
void Step::check(const Access& access) {
    const Value& pointer = access.pointer;
    if (pointer.maybe_null) {
        std::vector<Refusal::Note> notes;
        if (pointer.identity != 0)
            notes.push_back({program_.origin(pointer.identity - identity_from(0)), "the pointer comes from here"});
        reject(fmt::format("{} through a pointer that may be null", access.describe()), "compare it with NULL first",
               std::move(notes));
    }
    if (Observer* observer = subject_.constraints.observer)
        observer->touch(pc_, state_,
                        {access.through, pointer, access.extent(), access.use != Use::write, access.use != Use::read,
                         access.is_whole && access.is_exact()});
    switch (pointer.type) {
    case Type::stack: {
        if (access.extent().begin < -stack_size || access.extent().end > 0)
            reject(access.describe() + " from r10, outside the stack",
                   fmt::format("stay within the {} bytes below r10", stack_size));
        uint16_t& frame_size = facts_.frame_sizes[state_.frames[pointer.subject].function];
        frame_size = std::max<int64_t>(frame_size, -access.extent().begin);
        return;
    }
    case Type::packet:
    case Type::packet_meta: return check_packet(access);
    case Type::map_value: return check_map_value(access);
    case Type::memory: return check_within(access, program_.memory_size, "memory");
    case Type::record: return check_within(access, pointer.subject, "the record");
    case Type::socket:
        if (access.use != Use::read || !access.helper.empty())
            reject("a socket's fields can only be read, and only directly");
        return check_within(access, sizeof(bpf_sock), "the socket");
    default: reject(fmt::format("{} through {}, which has no bytes to touch", access.describe(), describe(pointer)));
    }
}

void Step::check_packet(const Access& access) const {
    const Value& pointer = access.pointer;
    const bool is_meta = pointer.type == Type::packet_meta;
    const std::string_view region = is_meta ? "metadata" : "packet";
    if (access.use != Use::read && !program_.hook->writes_packet)
        reject(fmt::format("it writes to the packet, which at the {} hook is read-only", program_.hook->name));
    if (access.extent().begin < 0) reject(fmt::format("{}, before the start of the {}", access.describe(), region));
    const int64_t room = state_.sizes.room_of(pointer);
    if (room >= access.size) return;

    const int64_t start = access.is_exact() ? access.extent().begin : 0;
    const std::string_view from = access.is_exact() ? "" : " from there";
    std::vector<Refusal::Note> notes;
    if (state_.history.length_check && start + room > 0)
        notes.push_back(
            {program_.origin(*state_.history.length_check),
             fmt::format("checked for {} bytes{}; this needs {}", start + room, from, start + access.size)});
    else
        notes.push_back({std::nullopt, fmt::format("nothing shows that the {} reaches that far", region)});
    reject(fmt::format("{} of the {}, which may be shorter", access.describe(), region),
           fmt::format("first return if {} + {} > {}",
                       !access.is_exact() ? "the pointer"
                       : is_meta          ? "data_meta"
                                          : "data",
                       start + access.size, is_meta ? "data" : "data_end"),
           std::move(notes));
}

void Step::check_map_value(const Access& access) const {
    const MapSpec& spec = spec_of(access.pointer);
    const bool is_constant = spec.frozen || (spec.flags & BPF_F_RDONLY_PROG) ||
                             map_kind(spec.type)->element == MapKind::Element::constant_value;
    if (access.use != Use::read && is_constant)
        reject(fmt::format("{} of {}, which is read-only", access.describe(), spec.name));
    if (access.use != Use::write && (spec.flags & BPF_F_WRONLY_PROG))
        reject(fmt::format("{} of {}, which is write-only", access.describe(), spec.name));
    if (access.extent().begin < 0 || access.extent().end > spec.value_size)
        check_within(access, spec.value_size, spec.is_global_data ? spec.name : "a value of " + spec.name);
    if (spec.lock_offset && access.extent().overlaps({*spec.lock_offset, int64_t{*spec.lock_offset} + 4}))
        reject(fmt::format("{} of {}, where its lock is", access.describe(), spec.name),
               "leave the lock to bpf_spin_lock");
}

void Step::check_within(const Access& access, int64_t size, std::string_view region) const {
    if (access.extent().begin >= 0 && access.extent().end <= size) return;
    reject(fmt::format("{}, outside the {} bytes of {}", access.describe(), size, region),
           access.is_exact() || size < access.size
               ? ""
               : fmt::format("first make sure that the offset is from 0 to {}", size - access.size));
}

void Step::check_alignment(const Access& access) const {
    if (access.pointer.number.bits.possible() % access.size != 0)
        reject(access.describe() + ", which may not be aligned",
               fmt::format("make the offset a multiple of {}", access.size));
}

/// That bytes of the stack hold numbers.
void Step::check_written(const Access& access) const {
    const Stack& stack = stack_of(access.pointer);
    if (stack.holds_numbers(access.extent())) return;
    if (stack.holds_pointer(access.extent()))
        reject(access.describe() + " from r10, which could reveal part of an address",
               "read a stored pointer whole, from a fixed offset");
    int64_t unwritten = access.extent().begin;
    while (stack.holds_numbers({unwritten, unwritten + 1})) ++unwritten;
    reject(access.describe() + " from r10, which may not have been written",
           "write there on every path first, padding included",
           {{std::nullopt, fmt::format("the first such byte is at offset {}", unwritten)}});
}

Value Step::load(const Access& access) {
    const Value& pointer = access.pointer;
    if (pointer.type == Type::context) return load_from_context(access);
    Value value = Value::of(any_number(access.size));
    if (pointer.type == Type::stack) value = load_from_stack(access);
    if (pointer.type == Type::map_value && access.is_exact() && constant_byte(pointer, 0)) {
        uint64_t word = 0;
        for (int64_t byte = access.size; byte-- > 0;) word = word << 8 | *constant_byte(pointer, byte);
        value.number = Number::exactly(word);
    }
    return value;
}

Value Step::load_from_context(const Access& access) {
    switch (program_.hook->field_at(access.extent().begin, access.size)->kind) {
    case ContextField::Kind::number: return Value::of(any_number(access.size));
    case ContextField::Kind::data: return Value::pointer(Type::packet);
    case ContextField::Kind::data_end: return Value::pointer(Type::packet_end);
    case ContextField::Kind::data_meta: return Value::pointer(Type::packet_meta);
    case ContextField::Kind::socket: return fresh_pointer(Type::socket, 0);
    }
    std::abort();
}

Value Step::load_from_stack(const Access& access) {
    Stack& stack = stack_of(access.pointer);
    if (Value* stored = access.is_exact() ? stack.stored_at(access.extent()) : nullptr) {
        if (!stored->is_number()) return stored->is_usable() ? state_.tied(*stored) : *stored;
        if (stored->number.range.high <= any_number(access.size).range.high) return state_.tied(*stored);
        return Value::of(arithmetic::truncate(stored->number, 8 * access.size));
    }
    check_written(access);
    Bits<uint64_t> bits{0, 0};
    for (int64_t byte = access.size; byte-- > 0;) {
        const std::optional<uint8_t> known = constant_byte(access.pointer, byte);
        bits = {bits.ones << 8 | known.value_or(0), bits.unknown << 8 | (known ? 0 : 0xff)};
    }
    return Value::of(tightened(Number{bits}));
}

/// Requires the byte to exist.
std::optional<uint8_t> Step::constant_byte(const Value& pointer, int64_t offset) const {
    if (!pointer.number.is_constant()) return std::nullopt;
    offset += signed_low(pointer.number);
    if (pointer.type == Type::stack) return stack_of(pointer).byte_at(offset);
    if (pointer.type != Type::map_value || pointer.is_member) return std::nullopt;
    const MapSpec& spec = spec_of(pointer);
    if (!spec.frozen || !spec.is_global_data) return std::nullopt;
    return offset < std::ssize(spec.data) ? spec.data[offset] : 0;
}

void Step::store(const Access& access, Value value) {
    const Value& pointer = access.pointer;
    facts_.changes_packet |= pointer.is_in_packet() || pointer.type == Type::context;
    if (!value.is_number()) {
        if (pointer.type != Type::stack || !access.is_exact() || access.size != sizeof(uint64_t))
            reject(fmt::format("it stores {}, which could reveal an address", describe(value)),
                   "a pointer may only be stored whole, at a fixed offset on the stack");
        if (value.type == Type::stack && value.subject > pointer.subject)
            reject("it stores a pointer to its stack in its caller's, where it would outlive the call");
    }
    if (pointer.type != Type::stack) return;

    if (value.number.range.high > any_number(access.size).range.high)
        value = Value::of(arithmetic::truncate(value.number, 8 * access.size));
    Stack& stack = stack_of(pointer);
    if (!access.is_exact()) return stack.blur(access.extent());
    // A cell for each unknown byte of a buffer would say nothing, and slow every branch.
    if (access.size < 4 && value.number == any_number(access.size)) return stack.fill(access.extent());
    stack.store(access.extent(), value);
}

}  // namespace weir
