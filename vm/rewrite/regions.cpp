#include "vm/rewrite/regions.hpp"

#include <algorithm>
#include <array>

namespace weir {
namespace {

/// Keeps the search linear in the size of the program.
constexpr Pc max_look_ahead = 64;

bool is_unseen(const Instruction& instruction) {
    if (const auto* store = std::get_if<Store>(&instruction)) return store->to.base == frame_pointer;
    return std::holds_alternative<Alu>(instruction) || std::holds_alternative<ByteSwap>(instruction) ||
           std::holds_alternative<Load>(instruction) || std::holds_alternative<LoadImmediate>(instruction) ||
           std::holds_alternative<Filler>(instruction);
}

/// The lowest offset from r10 that a function's code spells out.
int64_t frame_start(const Code& code, const Function& function) {
    std::array<std::optional<int64_t>, register_count> offsets;
    int64_t lowest = 0;
    for (Pc pc = function.first; pc < function.end; ++pc) {
        offsets[frame_pointer] = 0;
        if (const auto reference = reference_at(code, pc); reference && offsets[reference->through])
            lowest = std::min(lowest, *offsets[reference->through] + reference->bytes.begin);

        std::optional<int64_t> result;
        if (const auto* in = std::get_if<Alu>(&code[pc])) {
            const std::optional<int64_t> dst = offsets[in->dst],
                                         src = in->src.reg ? offsets[*in->src.reg] : std::nullopt;
            if (in->op == AluOp::mov || in->op == AluOp::add) result = src;
            if (in->op == AluOp::add && dst) result = *dst + in->src.imm;
            if (in->op == AluOp::sub && dst && !src) result = *dst - in->src.imm;
        }
        const RegisterSet written = register_use(code[pc]).written;
        for (size_t reg = 0; reg < register_count; ++reg)
            if (written[reg]) offsets[reg] = result;
        lowest = std::min(lowest, result.value_or(0));
    }
    return std::max<int64_t>(lowest, -stack_size);
}

}  // namespace

std::optional<Reference> reference_at(const Code& code, Pc pc) {
    const auto at = [&](Address address, uint8_t size, bool reads, bool is_atomic) {
        return Reference{address.base, {address.offset, address.offset + size}, pc, size, reads, is_atomic};
    };
    if (const auto* in = std::get_if<Load>(&code[pc])) return at(in->from, in->size, true, false);
    if (const auto* in = std::get_if<Store>(&code[pc])) return at(in->to, in->size, false, false);
    if (const auto* in = std::get_if<Atomic>(&code[pc])) return at(in->at, in->size, true, true);
    return std::nullopt;
}

std::optional<Reference> sure_references(const Code& code, Pc pc, Reg reg) {
    std::optional<Reference> all;
    int64_t moved = 0;
    for (const Pc end = pc + max_look_ahead; pc < end; ++pc) {
        if (std::optional<Reference> one = reference_at(code, pc); one && one->through == reg) {
            one->bytes = {one->bytes.begin + moved, one->bytes.end + moved};
            if (!all) all = one;
            if (one->bytes.end > all->bytes.end) all->furthest = pc;
            all->bytes = {std::min(all->bytes.begin, one->bytes.begin), std::max(all->bytes.end, one->bytes.end)};
        }
        const auto* in = std::get_if<Alu>(&code[pc]);
        if (in && in->dst == reg && in->op == AluOp::add && in->width == Width::w64 && !in->src.reg &&
            std::abs(int64_t{in->src.imm}) <= INT16_MAX)
            moved += in->src.imm;
        else if (!is_unseen(code[pc]) || register_use(code[pc]).written[reg])
            break;
    }
    return all;
}

Regions::Regions(const Subject& subject) : program_(subject.program) {
    for (const Function& function : subject.graph.functions)
        frame_starts_.push_back(frame_start(subject.code, function));
}

std::optional<Region> Regions::of(const State& state, const Value& pointer) {
    switch (pointer.type) {
    case Type::stack: return Region{Type::stack, static_cast<uint32_t>(state.frames[pointer.subject].function), 0};
    case Type::packet:
    case Type::packet_meta:
    case Type::map_value:
    case Type::record: return Region{pointer.type, pointer.subject, pointer.identity};
    default: return std::nullopt;
    }
}

Extent Regions::whole(const Value& pointer) const {
    if (pointer.type == Type::stack) return {-stack_size, 0};
    if (pointer.is_in_packet()) return {0, max_direct_bytes};
    return {0, pointer.type == Type::record ? pointer.subject : (*program_.maps)[pointer.subject].value_size};
}

std::vector<Extent> Regions::obstacles(const State& state, const Value& pointer) const {
    std::vector<Extent> found;
    if (pointer.type == Type::stack)
        state.frames[pointer.subject].stack.for_each_cell([&](Extent extent, const Value& value) {
            if (!value.is_number() && value.is_usable()) found.push_back(extent);
        });
    if (pointer.type == Type::map_value)
        if (const auto lock = (*program_.maps)[pointer.subject].lock_offset) found.push_back({*lock, *lock + 4});
    return found;
}

bool Regions::allow(const State& state, const Value& pointer, Extent offsets, bool is_exact) const {
    const Extent region = whole(pointer);
    if (offsets.begin < region.begin || offsets.end > region.end) return false;
    if (is_exact && pointer.type == Type::stack) return true;
    return std::ranges::none_of(obstacles(state, pointer), [&](Extent obstacle) { return obstacle.overlaps(offsets); });
}

Extent Regions::bounds(const State& state, const Value& pointer, int64_t anchor) const {
    Extent run = whole(pointer);
    if (pointer.type == Type::stack) run.begin = frame_starts_[state.frames[pointer.subject].function];
    anchor = std::max(std::min(anchor, run.end - 1), run.begin);
    for (const Extent obstacle : obstacles(state, pointer)) {
        if (obstacle.begin > anchor) return {run.begin, obstacle.begin};
        run.begin = std::max(run.begin, obstacle.end);
        anchor = std::max(anchor, obstacle.end);
    }
    return run;
}

}  // namespace weir
