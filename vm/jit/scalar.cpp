#include "vm/jit/scalar.hpp"

#include <linux/bpf.h>

#include "vm/jit/helper_calls.hpp"

namespace weir::jit {
namespace {

/// Walks the code that the verifier reached, and leaves out the checks and branches that its facts decide.
class ScalarCompiler {
public:
    ScalarCompiler(const Verified& program, Machine& machine, Environment* environment)
        : program_(program),
          code_(program.code()),
          graph_(program.graph()),
          facts_(program.facts()),
          hook_(*program.program().hook),
          machine_(machine),
          environment_(environment),
          labels_(code_.size()) {}

    void run() {
        for (size_t index = 0; index < graph_.functions.size(); ++index)
            if (is_reached(index)) compile_function(index);
    }

private:
    using Label = Machine::Label;

    void compile_function(size_t index) {
        const Function& function = graph_.functions[index];
        survey(function, facts_.frame_sizes[index]);
        helper_calls_.emplace(program_, function, machine_, environment_);
        early_exit_.reset();

        machine_.emitter().bind(entry_of(index));
        machine_.enter(frame_);
        for (pc_ = function.first; pc_ < function.end; ++pc_) {
            if (!fact().reached) continue;
            if (labels_[pc_].isValid()) {
                machine_.emitter().bind(labels_[pc_]);
                helper_calls_->start_block();
            }
            const Pc first = pc_;
            std::visit([this](const auto& in) { compile(in); }, code_[pc_]);
            for (Pc done = first; done <= pc_; ++done) helper_calls_->follow(code_[done]);
        }
        if (early_exit_.isValid()) {
            machine_.emitter().bind(early_exit_);
            machine_.set(r0, uint64_t{0});
            machine_.leave(frame_);
        }
    }

    /// Finds what the function needs of its frame, and gives a label to each place that it jumps to.
    void survey(const Function& function, uint32_t stack_bytes) {
        frame_ = {.stack_bytes = stack_bytes};
        for (Pc pc = function.first; pc < function.end; ++pc) {
            if (!facts_.at[pc].reached) continue;
            const Instruction& in = code_[pc];
            const RegisterUse use = register_use(in);
            frame_.used |= use.read | use.written;
            frame_.calls |= std::holds_alternative<CallHelper>(in) || std::holds_alternative<CallLocal>(in);
            if (const auto* jump = std::get_if<Jump>(&in)) made(labels_[jump->target]);
            if (const auto* branch = std::get_if<Branch>(&in); branch && facts_.at[pc].jumps)
                made(labels_[branch->target]);
        }
    }

    template <class Plain>
    void compile(const Plain& in) {
        machine_.emit(in);
    }

    /// eBPF takes two instructions for some things that a CPU does in one.
    void compile(const Alu& in) {
        const Alu* next = labels_[pc_ + 1].isValid() ? nullptr : std::get_if<Alu>(&code_[pc_ + 1]);
        if (!next || next->dst != in.dst || in.width != Width::w64 || next->width != Width::w64)
            return machine_.emit(in);
        const bool keeps_low_half = in.op == AluOp::lsh && in.src == Operand(32) && next->src == Operand(32);
        if (in.op == AluOp::mov && in.src.reg && next->op == AluOp::add && next->src.reg != in.dst)
            machine_.set_sum(in.dst, *in.src.reg, next->src);
        else if (keeps_low_half && next->op == AluOp::rsh)
            machine_.emit(Alu{AluOp::mov, Width::w32, in.dst, in.dst});
        else if (keeps_low_half && next->op == AluOp::arsh)
            machine_.emit(Alu{AluOp::movsx32, Width::w64, in.dst, in.dst});
        else
            return machine_.emit(in);
        ++pc_;
    }

    void compile(const LoadImmediate& in) {
        using enum LoadImmediate::Source;
        if (in.source == number) return machine_.set(in.dst, in.value);
        if (in.source == code) {
            const size_t callback = graph_.function_at(callback_of(in, pc_));
            return is_reached(callback) ? machine_.set(in.dst, entry_of(callback)) : machine_.set(in.dst, uint64_t{0});
        }
        const auto index = static_cast<MapIndex>(in.value);
        if (!environment_)
            return machine_.set(in.dst, (*program_.program().maps)[index].data.data() + (in.value >> 32));
        Map* const map = environment_->maps.at(index);
        in.source == map_index ? machine_.set(in.dst, map) : machine_.set(in.dst, map->values() + (in.value >> 32));
    }

    void compile(Load in) {
        translate(in.from, in.size, false);
        machine_.emit(in);
    }

    void compile(Store in) {
        translate(in.to, in.size, true);
        machine_.emit(in);
    }

    void translate(Address& address, uint8_t& size, bool writing) const {
        if (fact().place.type != Type::context) return;
        const ContextPlace place = place_in_context(hook_, address.offset, size, writing).value();
        address.offset = place.offset;
        size = place.size;
    }

    void compile(const PacketLoad& in) {
        if (!in.index && static_cast<uint32_t>(in.offset) + in.size <= fact().packet_bytes)
            return machine_.emit(in, {});
        machine_.emit(in, made(early_exit_));
    }

    void compile(const Branch& in) {
        if (!fact().jumps) return;
        if (fact().falls_through) return machine_.jump_if(in, labels_[in.target]);
        compile(Jump{in.target});
    }

    void compile(const Jump& in) {
        Pc next = pc_ + 1;
        while (next < in.target && !facts_.at[next].reached) ++next;
        if (next != in.target) machine_.jump(labels_[in.target]);
    }

    void compile(const CallHelper&) {
        const Helper& helper = *find_helper(hook_, *fact().place.offset);
        helper_calls_->compile(helper, fact());
        if (helper.number == BPF_FUNC_tail_call)
            machine_.jump_if({Condition::ne, Width::w64, r0, 0}, made(early_exit_));
    }

    void compile(const CallLocal& in) { machine_.call(entry_of(graph_.function_at(in.target))); }
    void compile(const Exit&) { machine_.leave(frame_); }
    void compile(const Filler&) {}
    void compile(const CallKernel&) { std::abort(); }  // The verifier accepts none.

    Label made(Label& label) { return label.isValid() ? label : label = machine_.emitter().newLabel(); }
    Label entry_of(size_t function) { return made(entries_[function]); }
    bool is_reached(size_t function) const { return facts_.at[graph_.functions[function].first].reached; }
    const Fact& fact() const { return facts_.at[pc_]; }

    const Verified& program_;
    const Code& code_;
    const FlowGraph& graph_;
    const Facts& facts_;
    const Hook& hook_;
    Machine& machine_;
    Environment* environment_;
    std::vector<Label> labels_;
    std::vector<Label> entries_ = std::vector<Label>(graph_.functions.size());
    Machine::Frame frame_{};
    std::optional<HelperCalls> helper_calls_;
    Label early_exit_;  ///< For a packet that is too short, and after a tail call.
    Pc pc_ = 0;
};

Executable compile_with_reach(const Verified& program, Environment* environment, Reach reach) {
    Draft draft;
    ScalarCompiler(program, *(is_a64 ? a64_machine(draft, reach) : x64_machine(draft)), environment).run();
    return Executable(draft);
}

}  // namespace

Executable compile_scalar(const Verified& program, Environment* environment) try {
    return compile_with_reach(program, environment, Reach::near);
} catch (const OutOfReach&) {
    return compile_with_reach(program, environment, Reach::far);
}

}  // namespace weir::jit
