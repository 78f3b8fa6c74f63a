// Writes a random program, statement by statement. It keeps rough beliefs about the registers, which are enough to make
// most programs safe, and it aims at the very ends of what it believes. Now and then it slips past them.
//
// Draws are separate statements or parts of a braced list, since compilers order a call's arguments differently.
#pragma once

#include <array>
#include <functional>

#include "tools/fuzz/generate/programs.hpp"
#include "vm/isa/registers.hpp"
#include "vm/program/helper.hpp"

namespace weir::fuzz {

class Writer {
public:
    Writer(Random& random, const Hook& hook, Style style);
    Code run();

private:
    struct Belief {
        enum Sort : uint8_t { nothing = 0, number = 1, stack = 2, buffer = 4, packet = 8, meta = 16, packet_end = 32 };
        static constexpr int unbounded = INT32_MAX;

        Sort sort = nothing;
        int room = unbounded;  ///< The bytes that follow a pointer, or the most that a number can be.
        int before = 0;        ///< The bytes before a pointer.
        int alignment = 8;
        bool readable = true;
        bool writable = true;
    };
    static constexpr unsigned pointers = Belief::stack | Belief::buffer | Belief::packet | Belief::meta;

    /// The stack has slots for spills, and an array of numbers.
    static constexpr int spill_slots = 4, array_size = 24;
    struct Beliefs {
        std::array<Belief, register_count> registers;
        std::array<Belief, spill_slots> spills;
        bool array_is_written = false;

        void join(const Beliefs& other);
    };

    /// A record, a socket or a lock, and the helper that gives it back.
    struct Debt {
        Reg reg;
        int32_t helper;
    };

    /// A call whose function is yet to be written.
    struct Callee {
        std::vector<Pc> uses;
        bool is_callback;
        Belief pointer;  ///< In r3, unless it is a callback.
    };

    using Statement = void (Writer::*)();
    using Body = std::function<void()>;

    // writer.cpp: registers and control
    Pc emit(const Instruction& instruction);
    void land(Pc jump) { *target_of(code_[jump]) = code_.size(); }
    void move(Reg dst, Operand src);
    void add(Reg dst, Operand src) { emit(Alu{AluOp::add, Width::w64, dst, src}); }
    void load_immediate(Reg dst, uint64_t value, LoadImmediate::Source source = LoadImmediate::Source::number);
    Belief& belief(Reg reg) { return beliefs_.registers[reg]; }
    std::optional<Reg> choose(RegisterSet among);
    std::optional<Reg> find(unsigned sorts, int least_room = INT32_MIN);
    Reg spare();
    std::optional<Reg> pin();
    bool slips() { return random_.percent(slip_percent_); }
    int slipped(int value) { return slips() ? value + one_of(random_, {-8, -1, -1, -1, 1, 1, 1, 8}) : value; }
    void statements(unsigned most);
    void finish_function();
    void leave();
    void guard(Branch must_hold);
    void unless(const Branch& skip, const Body& body);
    void branch();
    void early_exit();
    void loop();
    void flag();
    void fan_out();

    // writer_numbers.cpp
    Width width() { return random_.percent(wide_percent_) ? Width::w64 : Width::w32; }
    int32_t immediate();
    Reg number();
    Reg changeable_number();
    Reg small_number(int most);
    Reg input();
    Reg packet_load();
    Branch test();
    void new_number();
    void arithmetic();
    void related_number();

    // writer_memory.cpp
    bool has_direct_access() const { return style_ == Style::stateful && hook_.bit != at_socket; }
    Address spill_address(int slot) const { return {frame_pointer, static_cast<int16_t>(spills_at_ + 8 * slot)}; }
    Reg context_pointer(Belief::Sort sort);
    Reg stack_pointer();
    Reg global_pointer(MapIndex map);
    Reg pointer();
    Reg pointer_with_room();
    void check_room(Reg pointer, int room);
    Address address_in(Reg pointer, uint8_t& size);
    Reg load_through(Reg pointer);
    Branch pointer_test();
    void access();
    void update(Address place, uint8_t size);
    void move_pointer();
    void check_packet();
    void distance();
    void spill();
    void fill();
    void context_field();

    // writer_calls.cpp
    bool may_call() const;
    void call(int32_t helper);
    MapIndex map_for(const Helper& helper);
    void pass_buffer(Reg reg, int size, const Helper& helper, bool is_written);
    void pass_size(Reg reg, int size, bool may_be_zero);
    void pass_number(Reg reg);
    void call_helper(const Helper& helper);
    void call_one_of(const std::function<bool(const Helper&)>& wanted);
    void if_not_null(const Belief& found, const std::function<void(Reg)>& body);
    void use_element(const MapSpec& map);
    void hold(Reg pointer, int32_t release);
    void give_back(const Debt& debt);
    void any_helper();
    void look_up();
    void move_packet();
    void take_reference();
    void print();
    void call_function();
    void call_back();
    void write_function(size_t index);

    Random& random_;
    const Hook& hook_;
    const Style style_;

    // Each program has its own habits, so that some do one thing over and over.
    std::vector<Statement> repertoire_;
    unsigned slip_percent_;
    unsigned wide_percent_;
    int spills_at_;
    int array_at_;

    Code code_;
    std::array<int32_t, 4> recent_immediates_{};
    std::vector<Callee> callees_;
    size_t next_callee_ = 0;  ///< Those before it are written, or being written.

    Beliefs beliefs_;
    RegisterSet in_use_;  ///< By the statement that is being written.
    RegisterSet kept_;    ///< A loop needs these to stay of their sort.
    RegisterSet pinned_;  ///< Counters and debts, which nothing else may change.
    std::vector<Debt> debts_;
    unsigned nesting_ = 0;
};

}  // namespace weir::fuzz
