#include "vm/jit/scalar.hpp"

#include "vm/jit/machine.hpp"

namespace weir::jit {
namespace {

/// Walks the code that the verifier reached, and leaves out the checks and branches that its facts decide.
class ScalarCompiler {
public:
    ScalarCompiler(const Verified& program, Machine& machine)
        : code_(program.code()),
          graph_(program.graph()),
          facts_(program.facts()),
          hook_(*program.program().hook),
          machine_(machine),
          labels_(code_.size()) {}

    void run() {
        for (size_t index = 0; index < graph_.functions.size(); ++index)
            if (facts_.at[graph_.functions[index].first].reached) compile_function(index);
    }

private:
    using Label = Machine::Label;

    void compile_function(size_t index) {
        const Function& function = graph_.functions[index];
        frame_ = {.stack_bytes = facts_.frame_sizes[index]};
        too_short_.reset();
        for (Pc pc = function.first; pc < function.end; ++pc) {
            if (!facts_.at[pc].reached) continue;
            const RegisterUse use = register_use(code_[pc]);
            frame_.used |= use.read | use.written;
            frame_.calls |=
                std::holds_alternative<CallHelper>(code_[pc]) || std::holds_alternative<CallLocal>(code_[pc]);
        }

        machine_.emitter().bind(entry_of(index));
        machine_.enter(frame_);
        for (pc_ = function.first; pc_ < function.end; ++pc_) {
            if (!fact().reached) continue;
            machine_.emitter().bind(label_at(pc_));
            std::visit([this](const auto& in) { compile(in); }, code_[pc_]);
        }
        if (too_short_) {
            machine_.emitter().bind(*too_short_);
            machine_.emit(Alu{AluOp::mov, Width::w32, r0, 0});
            machine_.leave(frame_);
        }
    }

    template <class Plain>
    void compile(const Plain& in) {
        machine_.emit(in);
    }

    void compile(Load in) {
        if (fact().place.type == Type::context) {
            const ContextField& field = *hook_.field_at(in.from.offset, in.size);
            in.from.offset = static_cast<int16_t>(in.from.offset - field.offset + offset_in_packet(field).value());
        }
        machine_.emit(in);
    }

    void compile(const PacketLoad& in) {
        if (!in.index && static_cast<uint32_t>(in.offset) + in.size <= fact().packet_bytes)
            return machine_.emit(in, {});
        if (!too_short_) too_short_ = machine_.emitter().newLabel();
        machine_.emit(in, too_short_);
    }

    void compile(const Branch& in) {
        if (!fact().jumps) return;
        if (fact().falls_through) return machine_.jump_if(in, label_at(in.target));
        compile(Jump{in.target});
    }

    void compile(const Jump& in) {
        Pc next = pc_ + 1;
        while (next < in.target && !facts_.at[next].reached) ++next;
        if (next != in.target) machine_.jump(label_at(in.target));
    }

    void compile(const CallHelper&) { machine_.call(function_of(*find_helper(hook_, *fact().place.offset))); }
    void compile(const CallLocal& in) { machine_.call(entry_of(graph_.function_at(in.target))); }
    void compile(const Exit&) { machine_.leave(frame_); }
    void compile(const Filler&) {}
    void compile(const CallKernel&) { std::abort(); }  // The verifier accepts none.

    Label made(Label& label) { return label.isValid() ? label : label = machine_.emitter().newLabel(); }
    Label label_at(Pc pc) { return made(labels_[pc]); }
    Label entry_of(size_t function) { return made(entries_[function]); }
    const Fact& fact() const { return facts_.at[pc_]; }

    const Code& code_;
    const FlowGraph& graph_;
    const Facts& facts_;
    const Hook& hook_;
    Machine& machine_;
    std::vector<Label> labels_;
    std::vector<Label> entries_ = std::vector<Label>(graph_.functions.size());
    Machine::Frame frame_{};
    std::optional<Label> too_short_;
    Pc pc_ = 0;
};

}  // namespace

Executable compile_scalar(const Verified& program) {
    Draft draft;
    ScalarCompiler(program, *x64_machine(draft)).run();
    return Executable(draft);
}

}  // namespace weir::jit
