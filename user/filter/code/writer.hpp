#pragma once

#include <map>

#include "user/filter/logic/logic.hpp"
#include "vm/isa/encoding.hpp"

namespace weir::filter {

/// Collects eBPF with labels for its jumps. Arithmetic and comparisons are 32 bits wide unless they say otherwise.
class Writer {
public:
    enum class Label : uint32_t {};

    Label label();
    void bind(Label label);
    /// What follows is put before all that has been written, and falls through into it. So a test is written before
    /// the code that finds its headers, which then knows what is wanted.
    void start_earlier_part() { parts_.emplace_back(); }

    /// A jump's target must be a label's number. Throws an `Error` past `max_instructions`.
    void emit(const Instruction& instruction);
    void compute(AluOp op, Reg dst, Operand src) { emit(Alu{op, Width::w32, dst, src}); }
    void move(Reg dst, Operand src) { compute(AluOp::mov, dst, src); }
    void point(Reg dst, Reg base, Operand offset);
    void load(Reg dst, Address from) { emit(Load{4, dst, from}); }
    void store(Address to, Operand src) { emit(Store{4, to, src}); }
    void jump(Label target) { emit(Jump{static_cast<Pc>(target)}); }
    void jump_if(Condition condition, Reg left, Operand right, Label target, Width width = Width::w32);
    void leave_with(Operand verdict);

    /// A word of the stack, which it takes on first use. They lie below those of classic code.
    Address variable(uint32_t layer, Variable which) { return word({layer, static_cast<uint32_t>(which)}); }
    bool uses(uint32_t layer, Variable which) const { return words_.contains({layer, static_cast<uint32_t>(which)}); }
    /// The same, for a value that lasts only within one test.
    enum class Scratch : uint8_t { operand, key, wire, buffer, size };
    Address scratch(Scratch use, uint32_t index = 0) { return word({~static_cast<uint32_t>(use), index}); }
    bool uses(Scratch use) const { return words_.contains({~static_cast<uint32_t>(use), 0}); }

    /// Leaves out what cannot be reached, which the kernel would refuse.
    std::vector<Slot> finish() const;

private:
    struct Place {
        uint32_t part = 0;
        Pc pc = 0;
    };

    /// The parts as one, with places for labels.
    Code joined() const;
    Address word(std::pair<uint32_t, uint32_t> name);

    std::vector<Code> parts_{1};  ///< The last runs first.
    std::vector<Place> places_;   ///< Of each label.
    size_t size_ = 0;
    std::map<std::pair<uint32_t, uint32_t>, Address> words_;
};

/// An immediate with these bits.
constexpr Operand bits(uint32_t number) { return static_cast<int32_t>(number); }

}  // namespace weir::filter
