#pragma once

#include "vm/isa/registers.hpp"
#include "vm/jit/executable.hpp"

namespace weir::jit {

/// Instruction selection for one kind of CPU. What to emit, and in what order, is decided in scalar.cpp.
///
/// The code that it makes shares no memory with another thread, so an atomic instruction needs no lock.
class Machine {
public:
    using Label = asmjit::Label;

    struct Frame {
        RegisterSet used;
        uint32_t stack_bytes;
        bool calls;
    };

    virtual ~Machine() = default;
    virtual asmjit::BaseEmitter& emitter() = 0;

    virtual void enter(const Frame& frame) = 0;
    virtual void leave(const Frame& frame) = 0;

    virtual void emit(const Alu& in) = 0;
    virtual void emit(const ByteSwap& in) = 0;
    virtual void emit(const Load& in) = 0;
    virtual void emit(const Store& in) = 0;
    virtual void emit(const Atomic& in) = 0;
    /// Goes to `too_short` if the bytes are not all there. Without that label, they are known to be.
    virtual void emit(const PacketLoad& in, std::optional<Label> too_short) = 0;

    virtual void set(Reg dst, uint64_t value) = 0;
    virtual void set(Reg dst, Label function) = 0;
    void set(Reg dst, const void* address) { set(dst, reinterpret_cast<uintptr_t>(address)); }
    /// dst = base + addend, in 64 bits.
    virtual void set_sum(Reg dst, Reg base, Operand addend) = 0;

    virtual void jump(Label target) = 0;
    virtual void jump_if(const Branch& in, Label target) = 0;
    virtual void call(Label function) = 0;
    /// Calls a function of the host's with r1 to r5, and with `sixth` if that is not null.
    virtual void call(const void* function, const void* sixth) = 0;
};

constexpr unsigned size_of(Width width) { return bits_in(width) / 8; }

/// AArch64's conditional branches reach 1 MiB. Far ones take two instructions, and reach 128 MiB.
enum class Reach : uint8_t { near, far };

std::unique_ptr<Machine> x64_machine(Draft& draft);
std::unique_ptr<Machine> a64_machine(Draft& draft, Reach reach);

}  // namespace weir::jit
