#pragma once

#include "vm/isa/registers.hpp"
#include "vm/jit/executable.hpp"
#include "vm/runtime/context.hpp"

namespace weir::jit {

/// Instruction selection for one kind of CPU. What to emit, and in what order, is decided in scalar.cpp.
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
    virtual void emit(const LoadImmediate& in) = 0;
    virtual void emit(const Load& in) = 0;
    virtual void emit(const Store& in) = 0;
    virtual void emit(const Atomic& in) = 0;
    /// Goes to `too_short` if the bytes are not all there. Without that label, they are known to be.
    virtual void emit(const PacketLoad& in, std::optional<Label> too_short) = 0;

    virtual void jump(Label target) = 0;
    virtual void jump_if(const Branch& in, Label target) = 0;
    virtual void call(Label function) = 0;
    virtual void call(HelperFunction function) = 0;
};

std::unique_ptr<Machine> x64_machine(Draft& draft);

}  // namespace weir::jit
