#include "vm/jit/shortcut/shortcut.hpp"

#include <asmjit/x86.h>

#include <algorithm>

#include "vm/base/bytes.hpp"
#include "vm/jit/shortcut/diagram.hpp"
#include "vm/program/packet.hpp"

namespace weir::jit {
namespace {

namespace x86 = asmjit::x86;

/// Every packet pays for every test, and beyond this many a mispredicted branch or two is cheaper.
constexpr size_t max_tests = 48;
/// A mispredicted branch costs so much that, all together, they may take only one packet in this many.
constexpr size_t samples_for_a_stray = 32;
constexpr uint32_t tag_types[] = {0x8100, 0x88a8, 0x9100};
/// Read in place of a field that was not captured.
constexpr uint8_t blank_header[Batch::header_window] = {};

class ShortcutWriter {
public:
    ShortcutWriter(const Diagram& diagram, std::vector<Sample> samples, Draft& draft)
        : diagram_(diagram), graph_(diagram.graph), samples_(std::move(samples)), cc_(&draft.code) {
        std::erase_if(samples_, [](const Sample& sample) { return sample.captured < Diagram::least_captured; });
        strays_left_ = samples_.size() / samples_for_a_stray;
    }

    /// Returns false if there are too many tests.
    bool write(NodeId root, Matcher long_way) {
        const asmjit::FuncSignatureT<int, void*, void*, uint32_t, uint32_t> signature;
        asmjit::FuncNode* const function = cc_.addFunc(signature);
        const x86::Gp arguments[] = {cc_.newUIntPtr(), data_, captured_, length_};
        for (size_t i = 0; i < std::size(arguments); ++i) function->setArg(i, arguments[i]);

        const x86::Gp spare = cc_.newUInt32();
        cc_.lea(spare, x86::ptr(captured_.r64(), -int{Diagram::least_captured}));
        cc_.cmp(spare, max_packet_size - Diagram::least_captured);
        cc_.ja(give_up_);
        prefetch_next_packets();
        // A part may add others, which then come after it.
        for (parts_.push_back({root, cc_.newLabel()}); written_ < parts_.size(); ++written_)
            if (!write_part(Part(parts_[written_]))) return false;

        cc_.bind(give_up_);
        asmjit::InvokeNode* call = nullptr;
        cc_.invoke(&call, asmjit::Imm(long_way), signature);
        for (size_t i = 0; i < std::size(arguments); ++i) call->setArg(i, arguments[i]);
        call->setRet(0, spare);
        cc_.ret(spare);
        cc_.endFunc();
        cc_.finalize();
        return true;
    }

private:
    using Kind = Node::Kind;

    /// The code for the packets that come by one branch.
    struct Part {
        NodeId root;
        asmjit::Label start;
    };

    void prefetch_next_packets() {
        const x86::Gp size = cc_.newUInt64();
        cc_.mov(size.r32(), captured_);
        for (const int32_t gap : gaps_to_prefetch) cc_.prefetcht0(x86::ptr(data_, size, 0, gap));
    }

    bool write_part(const Part& part) {
        cc_.bind(part.start);
        registers_.clear();
        bases_.clear();
        const NodeId root = branch_off_rare_cases(part.root);
        samples_.clear();  // Hardly any come to a later part.
        const std::vector<NodeId> nodes = graph_.needed_for({root});
        const auto is_test = [&](NodeId id) { return graph_[id].kind == Kind::select; };
        if (static_cast<size_t>(std::ranges::count_if(nodes, is_test)) > max_tests) return false;
        uses_.assign(graph_.size(), 0);
        for (const NodeId id : nodes)
            for (const NodeId input : graph_[id].inputs) ++uses_[input];

        const x86::Gp verdict = word(root);
        cc_.cmp(verdict, Diagram::undecided);
        cc_.je(give_up_);
        cc_.ret(verdict);
        return true;
    }

    /// Returns what is left to decide for the usual packet.
    NodeId branch_off_rare_cases(NodeId root) {
        while (graph_[root].kind == Kind::select) {
            const std::optional<bool> usual = usual_outcome(root);
            if (!usual) break;
            const auto [test, inside, outside] = graph_[root].inputs;
            const x86::CondCode holds = compare(graph_[test]);
            cc_.j(*usual ? x86::negateCond(holds) : holds, start_of(*usual ? outside : inside));
            root = *usual ? inside : outside;
        }
        return root;
    }

    /// Nothing, if the selection should not be a branch. If it should, the samples that leave by it are dropped.
    /// A VLAN tag is always one, since on any one link nearly all packets have the same.
    std::optional<bool> usual_outcome(NodeId selection) {
        const auto holds = [&](const Sample& sample) {
            return diagram_.holds_for(graph_[selection].inputs[0], sample);
        };
        const size_t holding = std::ranges::count_if(samples_, holds);
        const bool usual = 2 * holding > samples_.size();
        if (!tests_for_tag(selection)) {
            const size_t strays = std::min(holding, samples_.size() - holding);
            if (samples_.size() < samples_for_a_stray || strays > strays_left_) return std::nullopt;
            strays_left_ -= strays;
        }
        std::erase_if(samples_, [&](const Sample& sample) { return holds(sample) != usual; });
        return usual;
    }

    bool tests_for_tag(NodeId id) const {
        const Node& test = graph_[graph_[id].inputs[0]];
        const Node& field = graph_[test.inputs[1]];
        return test.kind == Kind::equal && field.kind == Kind::field && field.size == 2 &&
               std::ranges::count(tag_types, graph_.constant_in(test.inputs[2])) > 0;
    }

    asmjit::Label start_of(NodeId root) {
        if (graph_.constant_in(root) == Diagram::undecided) return give_up_;
        const auto known = std::ranges::find(parts_, root, &Part::root);
        return known != parts_.end() ? known->start : parts_.emplace_back(Part{root, cc_.newLabel()}).start;
    }

    /// A register that holds the node's value. Constants are made anew, to leave registers free.
    x86::Gp word(NodeId id) {
        if (const auto found = registers_.find(id); found != registers_.end()) return found->second;
        const Node& node = graph_[id];
        switch (node.kind) {
        case Kind::constant: return copy_of(asmjit::Imm(node.number));
        case Kind::captured: return captured_;
        case Kind::length: return length_;
        case Kind::field: return load(node);
        case Kind::alu: return registers_[id] = compute(node);
        case Kind::select: return registers_[id] = select(node);
        default: std::abort();  // A diagram has no other words.
        }
    }

    /// The same, in a register that may be overwritten.
    x86::Gp scratch(NodeId id) {
        const Kind kind = graph_[id].kind;
        const bool is_own = kind == Kind::constant || kind == Kind::field || (kind == Kind::select && uses_[id] == 1);
        return is_own ? word(id) : copy_of(word(id));
    }

    asmjit::Operand operand(NodeId id) {
        const auto number = graph_.constant_in(id);
        return number ? asmjit::Operand(asmjit::Imm(static_cast<int32_t>(*number))) : word(id);
    }

    x86::Gp copy_of(const asmjit::Operand& value) {
        const x86::Gp copy = cc_.newUInt32();
        cc_.emit(x86::Inst::kIdMov, copy, value);
        return copy;
    }

    x86::Gp select(const Node& node) {
        auto [test, moved, kept] = node.inputs;
        const bool is_swapped = graph_.constant_in(moved).has_value();
        if (is_swapped) std::swap(moved, kept);
        const x86::Gp other = word(moved), result = scratch(kept);
        const x86::CondCode holds = compare(graph_[test]);
        cc_.cmov(is_swapped ? x86::negateCond(holds) : holds, result, other);
        return result;
    }

    /// Sets the flags. A field that equals a constant does so in either byte order, so it need not be loaded.
    x86::CondCode compare(const Node& test) {
        const Node& left = graph_[test.inputs[1]];
        const auto number = graph_.constant_in(test.inputs[2]);
        if (test.kind == Kind::equal && left.kind == Kind::field && number && uint64_t{*number} >> 8 * left.size == 0) {
            cc_.cmp(place_of(left), static_cast<int32_t>(swap_bytes(*number)) >> (32 - 8 * left.size));
        } else {
            const asmjit::Operand right = operand(test.inputs[2]);
            cc_.emit(x86::Inst::kIdCmp, word(test.inputs[1]), right);
        }
        return test.kind == Kind::equal ? x86::CondCode::kEqual : x86::CondCode::kSignedGT;
    }

    x86::Gp compute(const Node& node) {
        const x86::Gp result = scratch(node.inputs[0]);
        const asmjit::Operand right = operand(node.inputs[1]);
        const bool shifts = node.op == AluOp::lsh || node.op == AluOp::rsh || node.op == AluOp::arsh;
        cc_.emit(instruction_for(node.op), result, shifts && right.isReg() ? right.as<x86::Gp>().r8() : right);
        return result;
    }

    static asmjit::InstId instruction_for(AluOp op) {
        switch (op) {
        case AluOp::add: return x86::Inst::kIdAdd;
        case AluOp::sub: return x86::Inst::kIdSub;
        case AluOp::mul: return x86::Inst::kIdImul;
        case AluOp::bit_or: return x86::Inst::kIdOr;
        case AluOp::bit_and: return x86::Inst::kIdAnd;
        case AluOp::bit_xor: return x86::Inst::kIdXor;
        case AluOp::lsh: return x86::Inst::kIdShl;
        case AluOp::rsh: return x86::Inst::kIdShr;
        case AluOp::arsh: return x86::Inst::kIdSar;
        default: std::abort();  // `flatten` makes no other.
        }
    }

    x86::Gp load(const Node& field) {
        const x86::Gp value = cc_.newUInt32();
        cc_.emit(field.size == 4 ? x86::Inst::kIdMov : x86::Inst::kIdMovzx, value, place_of(field));
        if (field.size == 4) cc_.bswap(value);
        if (field.size == 2) cc_.rol(value.r16(), 8);
        return value;
    }

    x86::Mem place_of(const Node& field) {
        return x86::ptr(base_for(field.number + field.size), static_cast<int32_t>(field.number), field.size);
    }

    /// The packet if it has that many bytes, and otherwise the blank header.
    x86::Gp base_for(uint32_t end) {
        if (end <= Diagram::least_captured) return data_;
        const auto [entry, is_new] = bases_.try_emplace(end);
        if (!is_new) return entry->second;
        const x86::Gp base = entry->second = cc_.newUIntPtr();
        cc_.mov(base, asmjit::Imm(&blank_header[0]));
        cc_.cmp(captured_, end);
        cc_.cmovae(base, data_);
        return base;
    }

    const Diagram& diagram_;
    const Graph& graph_;
    std::vector<Sample> samples_;  ///< Those that come to the code that is being written.
    size_t strays_left_;
    x86::Compiler cc_;
    const x86::Gp data_ = cc_.newUIntPtr(), captured_ = cc_.newUInt32(), length_ = cc_.newUInt32();
    const asmjit::Label give_up_ = cc_.newLabel();
    std::vector<Part> parts_;
    size_t written_ = 0;

    // Of the part that is being written.
    std::vector<unsigned> uses_;
    std::map<NodeId, x86::Gp> registers_;
    std::map<uint32_t, x86::Gp> bases_;
};

}  // namespace

std::optional<Executable> compile_shortcut(const Verified& filter, Matcher long_way, std::vector<Sample> samples) {
    if constexpr (is_x64) {
        const std::optional<Diagram> diagram = diagram_of(filter);
        Draft draft;
        if (diagram && ShortcutWriter(*diagram, std::move(samples), draft).write(diagram->root, long_way))
            return Executable(draft);
    }
    return std::nullopt;
}

}  // namespace weir::jit
