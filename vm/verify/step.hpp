// One instruction, run on what is known: first the proof that it is safe, then its effect.
#pragma once

#include "vm/verify/state.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// No pointer strays further than this from its region, so that addresses never wrap.
constexpr int64_t max_pointer_offset = 1 << 29;

/// Each operation changes the state and widens the instruction's `Fact`, or throws a `Refusal`.
class Step {
public:
    Step(const Program& program, const Constraints& constraints, Facts& facts, State& state, Pc pc);

    void operator()(const Alu& in);
    void operator()(const ByteSwap& in);
    void operator()(const LoadImmediate& in);
    void operator()(const CallHelper& in);
    void operator()(const CallKernel& in) const;
    void operator()(const Exit& in);

    // memory.cpp
    void operator()(const Load& in);
    void operator()(const Store& in);
    void operator()(const Atomic& in);
    void operator()(const PacketLoad& in);

    // These only move control, which is the analysis's business.
    void operator()(const Filler&) {}
    void operator()(const Jump&) {}
    void operator()(const Branch&) {}
    void operator()(const CallLocal&) {}

    /// Narrows the state to one outcome of a branch, and says whether that outcome can happen.
    bool assume(const Branch& in, bool taken);

private:
    /// The bytes that an access may touch, in the region that `pointer` points into.
    struct Access {
        Value pointer;
        Stack::Extent extent;
        uint8_t size;

        bool is_exact() const { return extent.end - extent.begin == size; }
    };

    Value read(Reg reg);
    Value read(Operand operand, Width width);
    Value read_number(Reg reg, std::string_view use);
    void write(Reg reg, const Value& value);
    void return_from_call(const Value& result);
    void note(Fact::Place place);

    Value pointer_arithmetic(const Alu& in, const Value& dst, const Value& src) const;
    bool assume_of_pointers(const Branch& in, bool taken, const Value& left, const Value& right) const;

    Access locate(Address address, uint8_t size, std::string_view verb);
    void check_alignment(const Access& access, std::string_view verb) const;
    Value load(const Access& access) const;
    Value load_from_stack(const Access& access) const;
    void store(const Access& access, Value value);

    [[noreturn]] void reject(std::string cause, std::string remedy = {}) const;
    [[noreturn]] void unsupported(std::string cause) const;

    const Program& program_;
    const Constraints& constraints_;
    Facts& facts_;
    Fact& fact_;
    State& state_;
    Pc pc_;
};

}  // namespace weir
