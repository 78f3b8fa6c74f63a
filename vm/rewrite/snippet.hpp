// A few instructions that a rewrite adds, written much as assembly is.
#pragma once

#include "vm/program/program.hpp"

namespace weir {

constexpr Address operator+(Address address, int64_t offset) {
    return {address.base, static_cast<int16_t>(address.offset + offset)};
}

/// A target is an instruction of the program that is being edited, or a label from its `Editor`. All is in 64 bits.
class Snippet {
public:
    struct Label {
        Pc name;
    };
    using Item = std::variant<Instruction, Label>;

    Snippet& add(const Instruction& instruction) {
        if (items_.empty()) items_.reserve(usual_size);
        items_.emplace_back(instruction);
        if (std::holds_alternative<LoadImmediate>(instruction)) items_.emplace_back(Filler{});
        return *this;
    }
    Snippet& add(const Snippet& other) {
        items_.insert(items_.end(), other.items_.begin(), other.items_.end());
        return *this;
    }
    Snippet& bind(Pc label) {
        items_.emplace_back(Label{label});
        return *this;
    }

    Snippet& apply(AluOp op, Reg dst, Operand src) { return add(Alu{op, Width::w64, dst, src}); }
    Snippet& set(Reg dst, Operand src) { return apply(AluOp::mov, dst, src); }
    Snippet& set_low_half(Reg dst, Operand src) { return add(Alu{AluOp::mov, Width::w32, dst, src}); }
    Snippet& point_at(Reg dst, Address address) {
        return set(dst, address.base).apply(AluOp::add, dst, address.offset);
    }
    Snippet& point_at(Reg dst, MapIndex global_data) {
        return add(LoadImmediate{dst, global_data, LoadImmediate::Source::map_index_value});
    }

    Snippet& load(Reg dst, Address from, uint8_t size = 8) { return add(Load{size, dst, from}); }
    Snippet& store(Address to, Operand src, uint8_t size = 8) { return add(Store{size, to, src}); }
    Snippet& add_atomically(Address to, Reg src) { return add(Atomic{AtomicOp::add, 8, to, src, false}); }

    Snippet& jump(Pc target) { return add(Jump{target}); }
    Snippet& jump_if(Reg left, Condition condition, Operand right, Pc target) {
        return add(Branch{condition, Width::w64, left, right, target});
    }
    Snippet& call(int32_t helper) { return add(CallHelper{helper}); }
    Snippet& exit_with(uint32_t verdict) { return set_low_half(r0, static_cast<int32_t>(verdict)).add(Exit{}); }

    const std::vector<Item>& items() const { return items_; }
    bool is_empty() const { return items_.empty(); }
    bool falls_through() const {
        const Instruction* last = is_empty() ? nullptr : std::get_if<Instruction>(&items_.back());
        return !last || can_fall_through(*last);
    }

private:
    static constexpr size_t usual_size = 8;

    std::vector<Item> items_;
};

}  // namespace weir
