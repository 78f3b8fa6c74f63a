#include "vm/program/requirements.hpp"

#include <algorithm>

#include "vm/isa/assembly.hpp"
#include "vm/isa/opcodes.hpp"
#include "vm/program/helper.hpp"

namespace weir {
namespace {

constexpr KernelVersion isa_v2{4, 14}, isa_v3{5, 1}, isa_v3_atomics{5, 12}, isa_v4{6, 6};

class RequirementFinder {
public:
    RequirementFinder(KernelVersion kernel, const Program& program) : kernel_(kernel), program_(program) {}

    std::vector<Requirement> run(const Code& code) {
        for (; pc_ < code.size(); ++pc_) std::visit([this](const auto& in) { note(in); }, code[pc_]);
        return std::move(lacking_);
    }

private:
    void note(const Alu& in) {
        if (opcodes::row_of(opcodes::alu, in.op).offset != 0) instruction(in, isa_v4);
    }
    void note(const ByteSwap& in) {
        if (in.order == ByteSwap::Order::reversed) instruction(in, isa_v4);
    }
    void note(const Load& in) {
        if (in.sign_extend) instruction(in, isa_v4);
    }
    void note(const Jump& in) {
        if (in.far) instruction(in, isa_v4);
    }
    void note(const Atomic& in) {
        if (in.fetch || in.op != AtomicOp::add) instruction(in, isa_v3_atomics);
    }
    void note(const Branch& in) {
        using enum Condition;
        if (in.width == Width::w32) return need("32-bit branches", isa_v3);
        if (in.condition == lt || in.condition == le || in.condition == slt || in.condition == sle)
            instruction(in, isa_v2);
    }
    void note(const CallLocal&) { need("calls between functions", {4, 16}); }
    void note(const CallHelper& in) {
        if (const Helper* helper = in.number.reg ? nullptr : find_helper(*program_.hook, in.number.imm))
            need("the helper bpf_" + std::string(helper->name), helper->since);
    }
    void note(const LoadImmediate& in) {
        const std::optional<MapIndex> index = map_named_by(in);
        if (!index || *index >= program_.maps->size()) return;
        if (in.source == LoadImmediate::Source::map_index_value) need("global data", {5, 2});
        const MapSpec& spec = (*program_.maps)[*index];
        map(spec);
        if (spec.inner) map(program_.maps->at(*spec.inner));
    }
    template <class AlwaysThere>
    void note(const AlwaysThere&) {}

    void map(const MapSpec& spec) {
        if (const MapKind* kind = map_kind(spec.type)) need("maps of type " + std::string(kind->name), kind->since);
    }

    void instruction(const Instruction& in, KernelVersion since) {
        const std::string text = disassemble(in);
        const size_t operands = std::min({text.find(" ["), text.find(" r"), text.find(" L")});
        need("the instruction " + text.substr(0, operands), since);
    }

    void need(std::string what, KernelVersion since) {
        if (since > kernel_ && std::ranges::count(lacking_, what, &Requirement::what) == 0)
            lacking_.push_back({std::move(what), since, program_.origin(pc_)});
    }

    KernelVersion kernel_;
    const Program& program_;
    std::vector<Requirement> lacking_;
    Pc pc_ = 0;
};

}  // namespace

std::vector<Requirement> lacking_in(KernelVersion kernel, const Program& program, const Code& code) {
    return RequirementFinder(kernel, program).run(code);
}

}  // namespace weir
