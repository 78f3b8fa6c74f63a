#include "vm/runtime/interpreter.hpp"

#include <algorithm>
#include <array>

#include "vm/isa/semantics.hpp"
#include "vm/program/program.hpp"
#include "vm/runtime/context.hpp"

namespace weir {
namespace {

/// An address's upper half names a region, so that no overrun of one lands in another.
enum Region : uint32_t { argument_region = 1, first_stack_region };

constexpr uint64_t address_of(uint32_t region, uint32_t offset = 0) { return uint64_t{region} << 32 | offset; }

uint64_t read_word(const uint8_t* from, uint8_t size) {
    switch (size) {
    case 1: return *from;
    case 2: return load<uint16_t>(from);
    case 4: return load<uint32_t>(from);
    default: return load<uint64_t>(from);
    }
}

class Interpreter {
public:
    Interpreter(const Code& code, const Hook& hook, const Input& input) : code_(code), hook_(hook), input_(input) {
        reg_[r1] = address_of(argument_region);
        reg_[r2] = input.memory.size();
        enter();
    }

    Outcome run(uint64_t max_steps) {
        uint64_t steps = 0;
        try {
            for (; depth_ > 0; ++steps) {
                if (next_ >= code_.size()) fault("control runs past the end of the program");
                pc_ = next_++;
                if (steps == max_steps) fault("it runs for too long");
                std::visit([this](const auto& in) { step(in); }, code_[pc_]);
            }
        } catch (const Fault& fault) {
            return {0, steps, fault};
        }
        return {reg_[r0], steps, std::nullopt};
    }

private:
    using Registers = std::array<uint64_t, register_count>;

    struct Frame {
        Pc return_to;
        std::array<uint64_t, 5> preserved;  ///< The caller's r6 to r10.
        uint32_t cleared;                   ///< The stack is zeroed from the top as it is used, since most is not.
        std::array<uint8_t, stack_size> stack;
    };

    void step(const Alu& in) { set(in.dst, alu(in.op, in.width, reg_[in.dst], value(in.src))); }
    void step(const ByteSwap& in) { set(in.dst, byte_swap(in, reg_[in.dst])); }
    void step(const Filler&) const { fault("it is the middle of a 64-bit load"); }
    void step(const Jump& in) { next_ = in.target; }
    void step(const CallKernel&) const { fault("it calls a function of the kernel"); }

    void step(const LoadImmediate& in) {
        if (in.source != LoadImmediate::Source::number) fault("it refers to something that does not exist");
        set(in.dst, in.value);
        ++next_;
    }

    void step(const Load& in) {
        const uint64_t word = read_word(readable(in.from, in.size), in.size);
        set(in.dst, in.sign_extend ? sign_extend(word, in.size) : word);
    }

    void step(const Store& in) {
        const uint64_t word = value(in.src);
        std::memcpy(writable(in.to, in.size), &word, in.size);
    }

    void step(const Atomic& in) {
        uint8_t* const place = writable(in.at, in.size);
        if (resolve(in.at) % in.size != 0) fault("an atomic operation is not aligned");
        const uint64_t old = read_word(place, in.size);
        const uint64_t word = atomic_result(in.op, old, reg_[in.src], zero_extend(reg_[r0], in.size));
        std::memcpy(place, &word, in.size);
        if (in.fetch) set(fetched_into(in), old);
    }

    void step(const PacketLoad& in) {
        if (!has_context() || reg_[r6] != address_of(argument_region)) fault("a packet load lacks the context in r6");
        const uint32_t offset = (in.index ? reg_[*in.index] : 0) + in.offset;
        if (uint64_t{offset} + in.size > input_.packet.captured) {
            reg_[r0] = 0;
            depth_ = 0;
            return;
        }
        reg_[r0] = byte_swap({ByteSwap::Order::big, in.size}, read_word(input_.packet.data + offset, in.size));
    }

    void step(const Branch& in) {
        if (holds(in.condition, in.width, reg_[in.left], value(in.right))) next_ = in.target;
    }

    void step(const CallHelper& in) {
        const Helper* helper = find_helper(hook_, value(in.number));
        if (!helper || !function_of(*helper)) fault("it calls a helper that does not exist");
        reg_[r0] = function_of(*helper)(reg_[r1], reg_[r2], reg_[r3], reg_[r4], reg_[r5]);
    }

    void step(const CallLocal& in) {
        if (depth_ == max_call_depth) fault("calls nest too deeply");
        enter();
        next_ = in.target;
    }

    void step(const Exit&) {
        const Frame& frame = frames_[--depth_];
        next_ = frame.return_to;
        std::ranges::copy(frame.preserved, &reg_[r6]);
    }

    void enter() {
        Frame& frame = frames_[depth_];
        frame.return_to = next_;
        std::copy(&reg_[r6], reg_.end(), frame.preserved.begin());
        frame.cleared = stack_size;
        reg_[frame_pointer] = address_of(first_stack_region + depth_++, stack_size);
    }

    const uint8_t* readable(Address address, uint8_t size) {
        const uint64_t offset = resolve(address) - address_of(argument_region);
        if (!has_context() || offset >> 32 != 0) return writable(address, size);
        const ContextField* field = hook_.field_at(static_cast<int64_t>(offset), size);
        if (!field) fault("it reads a field that the context does not have");
        return reinterpret_cast<const uint8_t*>(&input_.packet) + offset_in_packet(*field).value() +
               (offset - field->offset);
    }

    uint8_t* writable(Address address, uint8_t size) {
        const auto region = static_cast<uint32_t>(resolve(address) >> 32);
        const uint64_t offset = static_cast<uint32_t>(resolve(address));
        if (region == argument_region && offset + size <= input_.memory.size()) return &input_.memory[offset];
        if (region - first_stack_region >= depth_ || offset + size > stack_size)
            fault("it touches memory that is not its own");
        Frame& frame = frames_[region - first_stack_region];
        if (offset < frame.cleared) {
            std::fill_n(&frame.stack[offset], frame.cleared - offset, 0);
            frame.cleared = offset;
        }
        return &frame.stack[offset];
    }

    bool has_context() const { return hook_.argument == Hook::Argument::context; }
    uint64_t resolve(Address address) const { return reg_[address.base] + address.offset; }
    uint64_t value(Operand operand) const { return operand.reg ? reg_[*operand.reg] : int64_t{operand.imm}; }

    void set(Reg reg, uint64_t word) {
        if (reg == frame_pointer) fault("it changes the frame pointer");
        reg_[reg] = word;
    }

    [[noreturn]] void fault(std::string_view cause) const { throw Fault{pc_, cause}; }

    const Code& code_;
    const Hook& hook_;
    const Input& input_;
    Registers reg_{};
    Pc pc_ = 0;
    Pc next_ = 0;
    uint32_t depth_ = 0;
    std::array<Frame, max_call_depth> frames_;
};

}  // namespace

Outcome interpret(const Code& code, const Hook& hook, const Input& input, uint64_t max_steps) {
    return Interpreter(code, hook, input).run(max_steps);
}

}  // namespace weir
