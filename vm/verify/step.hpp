// One instruction, run on what is known: first the proof that it is safe, then its effect.
#pragma once

#include "vm/program/helper.hpp"
#include "vm/verify/state.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// What is being judged.
struct Subject {
    const Program& program;
    const Code& code;
    const FlowGraph& graph;
    const Constraints& constraints;

    /// Where a cost is a price, what a rewrite added has none.
    bool is_free(Pc pc) const { return constraints.prices_helpers && program.origin(pc).is_added; }
};

/// Visiting, copying or joining this many values takes about as long as one instruction does.
constexpr size_t values_per_step = 32;

/// Thrown where a state does not prove an instruction safe.
struct Unproven {
    Refusal refusal;
    Pc pc;
    bool joined;  ///< The state came from several paths, each of which might prove it alone.
};

/// Each operation changes the state and widens the instruction's `Fact`, or throws `Unproven`.
class Step {
public:
    Step(const Subject& subject, Facts& facts, State& state, Pc pc);

    // step.cpp
    void operator()(const Alu& in);
    void operator()(const ByteSwap& in);
    void operator()(const LoadImmediate& in);
    void operator()(const Exit& in);

    // memory.cpp
    void operator()(const Load& in);
    void operator()(const Store& in);
    void operator()(const Atomic& in);
    void operator()(const PacketLoad& in);

    // call.cpp. A call of `bpf_loop` is checked here, and its arguments are left for the analysis to run it.
    void operator()(const CallHelper& in);
    void operator()(const CallKernel& in) const;
    void operator()(const CallLocal& in) const;

    // These only move control, which is the analysis's business.
    void operator()(const Filler&) {}
    void operator()(const Jump&) {}
    void operator()(const Branch&) {}

    /// branch.cpp. Narrows the state to one outcome of a branch, and says whether that outcome can happen.
    bool assume(const Branch& in, bool taken);

    [[noreturn]] void reject(std::string cause, std::string remedy = {}, std::vector<Refusal::Note> notes = {}) const;

    /// After a helper that fills its buffer only if it succeeds: the state if it does. Otherwise `state` holds.
    std::optional<State>& on_success() { return on_success_; }
    /// In steps, the work that it took beyond an ordinary instruction's.
    uint64_t effort() const { return effort_; }

private:
    enum class Use : uint8_t { read, write, update };

    /// Up to `size` bytes, which start somewhere in `pointer`'s range of offsets.
    struct Access {
        Reg through;
        Value pointer;
        int64_t size;
        Use use;
        std::string_view helper{};  ///< If a helper does it, its name.
        bool is_whole = true;       ///< It surely touches all `size` bytes.

        Extent extent() const { return {signed_low(pointer.number), signed_high(pointer.number) + size}; }
        bool is_exact() const { return pointer.number.is_constant(); }
        /// "it reads 4 bytes at offset 26"
        std::string describe() const;
    };

    /// A call of a helper, as its arguments are checked from first to last.
    struct Call {
        const Helper& helper;
        Value map{};
        std::vector<std::pair<Access, int64_t>> outputs{};  ///< Each with the bytes of it that are surely written.
        uint64_t buffer_bytes = 0;
        uint32_t released = 0;
        uint32_t record_size = 0;
    };

    // step.cpp
    const Value& read(Reg reg);
    Value read(Operand operand, Width width);
    const Value& read_number(Reg reg, std::string_view use);
    void write(Reg reg, const Value& value);
    void return_from_call(const Value& result);
    Value fresh_pointer(Type type, uint32_t subject);
    void note(Fact::Place place);
    void check_verdict(const Value& verdict) const;
    void require_no_debts(std::string_view action) const;
    Tie tie_after(const Alu& in, const Value& dst, const Value& src);
    Value pointer_arithmetic(const Alu& in, const Value& dst, const Value& src) const;
    std::optional<Number> distance_between(const Value& later, const Value& earlier) const;
    const MapSpec& spec_of(const Value& value) const { return (*program_.maps)[value.subject]; }
    [[noreturn]] void unsupported(std::string cause, bool depends_on_path = false) const;

    // branch.cpp
    bool assume_of_pointers(const Branch& in, bool taken, const Value& left, const Value& right);
    bool assume_null(Reg reg, bool is_null);
    bool assume_room(Reg reg, int32_t room);
    bool narrow(Reg reg, const Number& number);

    // memory.cpp
    Access locate(Address address, uint8_t size, Use use);
    void check(const Access& access);
    void check_packet(const Access& access) const;
    void check_map_value(const Access& access) const;
    void check_within(const Access& access, int64_t size, std::string_view region) const;
    void check_alignment(const Access& access) const;
    void check_written(const Access& access) const;
    Value load(const Access& access);
    Value load_from_context(const Access& access);
    Value load_from_stack(const Access& access);
    std::optional<uint8_t> constant_byte(const Value& pointer, int64_t offset) const;
    void store(const Access& access, Value value);
    Stack& stack_of(const Value& pointer) const { return state_.frames[pointer.subject].stack; }

    // call.cpp
    const Helper& helper_called(const CallHelper& in);
    void check_argument(Call& call, unsigned index);
    void check_map(Call& call, Reg reg);
    void check_sized_buffer(Call& call, unsigned index);
    void check_buffer(Call& call, Reg reg, const Number& size, Use use);
    void check_format(Call& call);
    void check_string(Call& call, Reg reg);
    void check_lock(const Call& call, Reg reg);
    const Value& argument_of_type(const Call& call, Reg reg, Type type);
    void finish(const Call& call);
    void void_pointers(const Call& call);
    Value result_of(const Call& call);
    [[noreturn]] void bad_argument(const Call& call, Reg reg, std::string_view wanted, std::string remedy = {}) const;

    const Subject& subject_;
    const Program& program_;
    Facts& facts_;
    Fact& fact_;
    State& state_;
    Pc pc_;
    bool first_visit_;
    uint64_t effort_ = 0;
    std::optional<State> on_success_;
};

/// A pointer's identity is the instruction that produced it. That of a global variable is its map.
constexpr uint32_t identity_from(Pc pc) { return pc + 1; }
constexpr uint32_t identity_of_global(MapIndex map) { return max_program_size + 1 + map; }

}  // namespace weir
