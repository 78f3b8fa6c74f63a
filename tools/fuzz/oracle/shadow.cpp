#include "tools/fuzz/oracle/shadow.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <utility>

#include "tools/fuzz/finding.hpp"
#include "vm/isa/semantics.hpp"
#include "vm/program/helper.hpp"

namespace weir::fuzz {
namespace {

constexpr Tag a_number{Type::number};

/// Whether the distance between two addresses is the same wherever things are.
bool are_related(const Tag& a, const Tag& b) {
    return (a.is_of_packet() && b.is_of_packet()) || (a.type == b.type && a.base == b.base);
}

Type type_of(ContextField::Kind kind) {
    switch (kind) {
    case ContextField::Kind::number: return Type::number;
    case ContextField::Kind::data: return Type::packet;
    case ContextField::Kind::data_end: return Type::packet_end;
    case ContextField::Kind::data_meta: return Type::packet_meta;
    case ContextField::Kind::socket: return Type::socket;
    }
    std::abort();
}

}  // namespace

Tag ShadowFrame::tag_at(int64_t offset, uint64_t size) const {
    const auto all_are = [&](Byte kind) {
        return std::ranges::count(std::span(bytes).subspan(stack_size + offset, size), kind) == int64_t(size);
    };
    if (all_are(Byte::number)) return a_number;
    return size == 8 && offset % 8 == 0 && all_are(Byte::address) ? spills[(stack_size + offset) / 8] : Tag{};
}

void ShadowFrame::set(int64_t offset, uint64_t size, const Tag& tag) {
    std::fill_n(bytes.begin() + stack_size + offset, size, tag.is_number() ? Byte::number : Byte::address);
    if (!tag.is_number()) spills[(stack_size + offset) / 8] = tag;
    const Extent extent{offset, offset + static_cast<int64_t>(size)};
    if (size > 0 && size <= sizeof(uint64_t) && std::ranges::count(stores, extent) == 0) stores.push_back(extent);
}

void Shadow::start() {
    depth_ = held_lock_ = 0;
    fresh_pointer_.reset();
    written_on_success_.reset();
    const bool has_memory = program_.program().hook->argument == Hook::Argument::memory;
    ShadowFrame& frame = push(0, false);
    frame.tags[r1] = {has_memory ? Type::memory : Type::context, 0,
                      AddressSpace::address_of(AddressSpace::argument_region)};
    if (has_memory) frame.tags[r2] = a_number;
}

ShadowFrame& Shadow::push(size_t function, bool is_callback) {
    require(depth_ < max_call_depth, "calls nest too deeply");
    ShadowFrame& frame = frames_[depth_];
    frame.function = function;
    frame.is_callback = is_callback;
    frame.tags = {};
    frame.tags[frame_pointer] = {Type::stack, static_cast<uint32_t>(depth_),
                                 AddressSpace::address_of(AddressSpace::first_stack_region + depth_, stack_size)};
    frame.bytes = {};
    frame.stores.clear();
    ++depth_;
    return frame;
}

void Shadow::arrive(Pc pc, const Registers& registers, const AddressSpace& addresses) {
    pc_ = pc;
    if (addresses.depth() > depth_) {
        const Tag data = callback_data_[depth_ - 1];
        ShadowFrame& callback = push(program_.graph().function_at(pc), true);
        callback.tags[r1] = a_number;
        callback.tags[r2] = data;
    }
    top().registers = registers;
    if (const auto output = std::exchange(written_on_success_, std::nullopt); output && registers[r0] == 0)
        output->frame->set(output->offset, output->size, a_number);
    if (const auto fresh = std::exchange(fresh_pointer_, std::nullopt)) {
        const auto [reg, offset] = *fresh;
        Tag& pointer = top().tags[reg];
        pointer.base = registers[reg] - offset;
        if (pointer.type == Type::map) pointer.subject = AddressSpace::offset_of(registers[reg]);
        if (registers[reg] == 0) pointer = a_number;
    }
}

void Shadow::run(const Instruction& instruction) {
    std::visit([this](const auto& in) { this->step(in); }, instruction);
}

const Helper& Shadow::helper_of(const CallHelper& call) const {
    const Helper* helper =
        find_helper(*program_.program().hook, call.number.reg ? word(*call.number.reg) : call.number.imm);
    require(helper != nullptr, "it calls a helper that the hook lacks");
    return *helper;
}

Tag Shadow::read(Operand operand) const {
    const Tag found = operand.reg ? tag(*operand.reg) : a_number;
    require(found.type != Type::unset, "it reads a register that is not set");
    return found;
}

void Shadow::read_number(Operand operand) const {
    require(read(operand).is_number(), "it uses an address as a number");
}

void Shadow::lose_arguments(const Tag& result) {
    std::fill(&top().tags[r1], &top().tags[r6], Tag{});
    top().tags[r0] = result;
}

/// The interpreter checks bounds and writes. This is what it leaves, and what the shadow's own safety needs.
void Shadow::require_access(Address address, uint64_t size, bool reads) const {
    const Tag pointer = read(address.base);
    const int64_t at = offset(address);
    require(!pointer.is_number() && pointer.type != Type::packet_low, "it uses a number as an address");
    if (pointer.type == Type::stack) {
        require(pointer.subject < depth_ && at <= 0 && size <= static_cast<uint64_t>(-at), "it leaves the stack");
        require(-at <= program_.facts().frame_sizes[frames_[pointer.subject].function], "it leaves its frame");
    }
    if (pointer.type == Type::packet) require(at >= 0, "it touches what is before the packet");
    if (pointer.type != Type::map_value) return;
    const MapSpec& map = (*program_.program().maps)[pointer.subject];
    require(!reads || !(map.flags & BPF_F_WRONLY_PROG), "it reads a map that is write-only");
    require(!map.lock_offset || at >= *map.lock_offset + 4 || at + size <= *map.lock_offset, "it touches a lock");
}

void Shadow::require_numbers(Address address, uint64_t size) const {
    require_access(address, size, true);
    if (const Tag& pointer = tag(address.base); pointer.type == Type::stack)
        require(frames_[pointer.subject].tag_at(offset(address), size).is_number(),
                "it reads stack that is unwritten, or holds an address");
}

ShadowFrame* Shadow::stack_of(Reg pointer) {
    return tag(pointer).type == Type::stack ? &frames_[tag(pointer).subject] : nullptr;
}

void Shadow::step(const Alu& in) {
    const Tag src = read(in.src), dst = reads_destination(in.op) ? read(in.dst) : a_number;
    const bool is_whole = in.width == Width::w64;
    Tag& result = top().tags[in.dst];
    if (dst.is_number() && src.is_number()) {
        result = a_number;
    } else if (in.op == AluOp::mov) {
        require(is_whole || src.is_of_packet(), "it copies half of an address");
        result = is_whole ? src : Tag{Type::packet_low};
    } else if (!dst.is_number() && !src.is_number()) {
        require(in.op == AluOp::sub && are_related(dst, src), "it combines two addresses");
        result = a_number;
    } else {
        require(is_whole && (in.op == AluOp::add || (in.op == AluOp::sub && src.is_number())),
                "it computes with an address");
        result = dst.is_number() ? src : dst;
    }
}

void Shadow::step(const LoadImmediate& in) {
    using enum LoadImmediate::Source;
    Tag& result = top().tags[in.dst];
    if (in.source == number) {
        result = a_number;
        return;
    }
    result = in.source == code ? Tag{Type::function, uint32_t(program_.graph().function_at(callback_of(in, pc_)))}
                               : Tag{in.source == map_index ? Type::map : Type::map_value, uint32_t(in.value)};
    fresh_pointer_ = {in.dst, in.source == map_index_value ? in.value >> 32 : 0};
}

void Shadow::step(const Load& in) {
    require_access(in.from, in.size, true);
    Tag result = a_number;
    if (const ShadowFrame* frame = stack_of(in.from.base)) {
        result = frame->tag_at(offset(in.from), in.size);
        require(result.type != Type::unset, "it reads stack that is unwritten, or holds part of an address");
    } else if (tag(in.from.base).type == Type::context) {
        const ContextField* field = program_.program().hook->field_at(offset(in.from), in.size);
        if (field) result = {type_of(field->kind)};
        if (!result.is_number()) fresh_pointer_ = {in.dst, 0};
    }
    top().tags[in.dst] = result;
}

void Shadow::step(const Store& in) {
    require_access(in.to, in.size, false);
    ShadowFrame* frame = stack_of(in.to.base);
    const Tag value = read(in.src);
    require(value.is_number() || (frame && in.size == 8 && offset(in.to) % 8 == 0), "it stores an address");
    if (frame) frame->set(offset(in.to), in.size, value);
}

void Shadow::step(const Atomic& in) {
    require_numbers(in.at, in.size);
    read_number(in.src);
    read_number(fetched_into(in));
}

void Shadow::step(const PacketLoad& in) {
    if (in.index) read_number(*in.index);
    require(held_lock_ == 0, "it may end while it holds a lock");
    lose_arguments(a_number);
}

void Shadow::step(const Branch& in) const {
    const Tag left = read(in.left), right = read(in.right);
    if (left.is_number() && right.is_number()) return;
    const Comparison::Relation relation = comparison_of(in.condition).relation;
    const bool is_equality = relation == Comparison::Relation::equal;
    const uint64_t number = left.is_number() ? word(in.left) : in.right.reg ? word(*in.right.reg) : in.right.imm;
    const bool tells_nothing =
        left.is_number() || right.is_number()
            ? is_equality && number == 0
            : (is_equality || relation == Comparison::Relation::above) && are_related(left, right);
    require(in.width == Width::w64 && tells_nothing, "its comparison tells something of an address");
}

void Shadow::step(const CallHelper& in) {
    using Argument = Helper::Argument;
    const Helper& helper = helper_of(in);
    require(held_lock_ == (helper.number == BPF_FUNC_spin_unlock ? word(r1) : 0), "it misuses a lock");
    held_lock_ = helper.number == BPF_FUNC_spin_lock ? word(r1) : 0;

    MapIndex map = 0;
    const auto spec = [&] { return &program_.program().maps->at(map); };
    const auto output = [&](Reg reg, uint64_t size) {
        require_access({reg, 0}, size, false);
        if (ShadowFrame* frame = stack_of(reg); frame && (helper.traits & Helper::spares_on_failure))
            written_on_success_ = {frame, offset({reg, 0}), size};
        else if (frame)
            frame->set(offset({reg, 0}), size, a_number);
    };
    for (unsigned index = 0; const Argument argument : helper.arguments) {
        const auto reg = static_cast<Reg>(r1 + index++);
        const uint64_t size = word(static_cast<Reg>(reg + 1));
        switch (argument) {
        case Argument::none: break;
        case Argument::number:
        case Argument::size:
        case Argument::size_or_zero:
        case Argument::record_size: read_number(reg); break;
        case Argument::map: map = read(reg).subject; break;
        case Argument::key: require_numbers({reg, 0}, spec()->key_size); break;
        case Argument::value: require_numbers({reg, 0}, spec()->value_size); break;
        case Argument::value_out: output(reg, spec()->value_size); break;
        case Argument::out: output(reg, size); break;
        case Argument::in:
        case Argument::in_out:
        case Argument::in_or_null:
        case Argument::format:
            if (size != 0) require_numbers({reg, 0}, size);
            break;
        case Argument::callback_data: callback_data_[depth_ - 1] = read(reg); break;
        default: require(!read(reg).is_number(), "it passes a number for a pointer");
        }
    }

    switch (helper.result) {
    case Helper::Result::number: return lose_arguments(a_number);
    case Helper::Result::nothing: return lose_arguments({});
    case Helper::Result::element: lose_arguments({spec()->inner ? Type::map : Type::map_value, map}); break;
    case Helper::Result::record: lose_arguments({Type::record, static_cast<uint32_t>(word(r2))}); break;
    case Helper::Result::held_socket: lose_arguments({Type::socket}); break;
    }
    fresh_pointer_ = {r0, 0};
}

void Shadow::step(const CallLocal& in) {
    require(held_lock_ == 0, "it calls a function while it holds a lock");
    const auto arguments = top().tags;
    lose_arguments({});
    std::copy(&arguments[r1], &arguments[r6], &push(program_.graph().function_at(in.target), false).tags[r1]);
}

void Shadow::step(const Exit&) {
    require(held_lock_ == 0, "it returns while it holds a lock");
    const ShadowFrame& ending = top();
    if (depth_ == 1 || ending.is_callback) read_number(r0);
    if (--depth_ > 0 && !ending.is_callback) top().tags[r0] = ending.tags[r0];
}

}  // namespace weir::fuzz
