#include "user/filter/code/writer.hpp"

#include <linux/filter.h>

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
    std::vector<Pc> starts{0};
    for (const uint8_t size : sizes) starts.push_back(starts.back() + size);
    Code result;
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

Writer::Label Writer::label() { return static_cast<Label>(label_count_++); }
void Writer::bind(Label label) { parts_.front().emplace_back(label); }

void Writer::emit(const Instruction& instruction) {
    if (++size_ > max_instructions) refuse_as_too_large();
    parts_.front().emplace_back(instruction);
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

std::vector<Slot> Writer::finish() const {
    Code code;
    std::vector<Pc> places(label_count_);
    for (const std::vector<Item>& part : parts_) {
        for (const Item& item : part) {
            if (const auto* label = std::get_if<Label>(&item))
                places[static_cast<size_t>(*label)] = code.size();
            else
                code.push_back(std::get<Instruction>(item));
        }
    }
    for (Instruction& instruction : code)
        if (Pc* const target = target_of(instruction)) *target = places[*target];
    std::vector<uint8_t> sizes = sizes_in(code);
    widen_far_branches(code, sizes);
    return encode(laid_out(code, sizes));
}

}  // namespace weir::filter
