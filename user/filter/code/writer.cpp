#include "user/filter/code/writer.hpp"

#include <linux/filter.h>

#include <numeric>

#include "user/filter/limits.hpp"
#include "user/filter/logic/decisions.hpp"
#include "vm/base/error.hpp"
#include "vm/program/program.hpp"

namespace weir::filter {
namespace {

/// How many slots each instruction takes in the end: none if it is never reached or only jumps to the next.
std::vector<uint8_t> sizes_in(const Code& code) {
    std::vector<uint8_t> sizes(code.size());
    for (std::vector<Pc> work{0}; !work.empty();) {
        const Pc pc = work.back();
        work.pop_back();
        if (std::exchange(sizes[pc], 1) != 0) continue;
        if (const Pc* target = target_of(code[pc])) work.push_back(*target);
        if (!std::holds_alternative<Jump>(code[pc]) && !std::holds_alternative<Exit>(code[pc])) work.push_back(pc + 1);
    }
    Pc next = code.size();
    for (Pc pc = code.size(); pc-- > 0;) {
        if (const auto* jump = std::get_if<Jump>(&code[pc]); jump && jump->target > pc && jump->target <= next)
            sizes[pc] = 0;
        if (sizes[pc] != 0) next = pc;
    }
    return sizes;
}

/// A branch that may not reach its target goes by way of a long jump, which takes three slots in all.
constexpr uint8_t long_branch_size = 3;

void widen_far_branches(const Code& code, std::vector<uint8_t>& sizes) {
    if (code.size() <= INT16_MAX) return;
    for (Pc pc = 0; pc < code.size(); ++pc)
        if (const auto* branch = std::get_if<Branch>(&code[pc]); branch && sizes[pc] != 0)
            if (std::abs(int64_t{branch->target} - pc) >= INT16_MAX / long_branch_size) sizes[pc] = long_branch_size;
}

Code laid_out(const Code& code, const std::vector<uint8_t>& sizes) {
    std::vector<Pc> starts(sizes.size() + 1);
    std::inclusive_scan(sizes.begin(), sizes.end(), starts.begin() + 1, std::plus{}, Pc{0});
    Code result;
    result.reserve(starts.back());
    for (Pc pc = 0; pc < code.size(); ++pc) {
        if (sizes[pc] == 0) continue;
        Pc* const target = target_of(result.emplace_back(code[pc]));
        if (target) *target = starts[*target];
        if (sizes[pc] == long_branch_size) {
            const Pc far = std::exchange(*target, starts[pc] + 2);
            result.insert(result.end(), {Jump{starts[pc + 1]}, Jump{far}});
        }
        if (auto* jump = std::get_if<Jump>(&result.back())) jump->far = !in_reach(result.size() - 1, jump->target);
    }
    return result;
}

}  // namespace

Writer::Label Writer::label() {
    places_.emplace_back();
    return static_cast<Label>(places_.size() - 1);
}

void Writer::bind(Label label) {
    places_[static_cast<size_t>(label)] = {static_cast<uint32_t>(parts_.size() - 1),
                                           static_cast<Pc>(parts_.back().size())};
}

void Writer::emit(const Instruction& instruction) {
    if (++size_ > max_instructions) refuse_as_too_large();
    parts_.back().push_back(instruction);
    if (std::holds_alternative<LoadImmediate>(instruction)) emit(Filler{});
}

void Writer::point(Reg dst, Reg base, Operand offset) {
    if (dst != base) emit(Alu{AluOp::mov, Width::w64, dst, base});
    if (offset != Operand(0)) emit(Alu{AluOp::add, Width::w64, dst, offset});
}

void Writer::jump_if(Condition condition, Reg left, Operand right, Label target, Width width) {
    emit(Branch{condition, width, left, right, static_cast<Pc>(target)});
}

void Writer::leave_with(Operand verdict) {
    if (verdict != Operand(r0)) move(r0, verdict);
    emit(Exit{});
}

// Linux tracks only the words that are aligned to eight bytes. These are not, so it forgets what they hold, and checks
// each test once rather than once for every way through the tags and headers.
Address Writer::word(std::pair<uint32_t, uint32_t> name) {
    const int offset = -4 * BPF_MEMWORDS - 4 - 8 * static_cast<int>(words_.size());
    const Address address =
        words_.try_emplace(name, Address{frame_pointer, static_cast<int16_t>(offset)}).first->second;
    if (address.offset < -stack_size)
        throw Error("filter", "the expression needs more values at once than a program's stack holds",
                    "nest less arithmetic on the right of an operator, or use fewer encapsulations");
    return address;
}

Code Writer::joined() const {
    Code code;
    code.reserve(size_);
    std::vector<Pc> starts(parts_.size());
    for (size_t part = parts_.size(); part-- > 0;) {
        starts[part] = code.size();
        code.insert(code.end(), parts_[part].begin(), parts_[part].end());
    }
    for (Instruction& instruction : code)
        if (Pc* const target = target_of(instruction)) *target = starts[places_[*target].part] + places_[*target].pc;
    return code;
}

std::vector<Slot> Writer::finish() const {
    const Code code = joined();
    std::vector<uint8_t> sizes = sizes_in(code);
    widen_far_branches(code, sizes);
    return encode(laid_out(code, sizes));
}

}  // namespace weir::filter
