#include "vm/jit/lanes/flatten.hpp"

#include <bit>
#include <utility>

#include "vm/isa/semantics.hpp"
#include "vm/program/packet.hpp"
#include "vm/runtime/context.hpp"

namespace weir::jit {
namespace {

// Lanes run every block for every packet, and allocating their registers takes quadratic time.
constexpr size_t max_slots = 8192;
constexpr size_t max_nodes = 4096;

constexpr uint32_t sign_bit = 0x8000'0000;

/// The packets that are at one point, and what they hold there. A lane holds the low half of each register, which is
/// all that most operations need. The facts say what a pointer points into, and its lane holds the offset there.
struct Path {
    NodeId mask = Graph::nobody;
    std::array<NodeId, register_count> registers{};
    std::map<int32_t, NodeId> stack_words;
    std::map<NodeId, int32_t> floors;  ///< For all of these packets, the node is greater than this.
};

class Flattener {
public:
    explicit Flattener(const Verified& program) : program_(program), arrivals_(program.graph().blocks.size()) {}

    std::optional<Flattened> run() {
        arrivals_[0].mask = Graph::everyone;
        arrivals_[0].registers.fill(constant(0));
        for (block_ = 0; block_ < arrivals_.size(); ++block_) {
            path_ = std::move(arrivals_[block_]);
            for (pc_ = block().first; pc_ <= block().last && path_.mask != Graph::nobody; ++pc_)
                std::visit([this](const auto& in) { step(in); }, program_.code()[pc_]);
            send(block().next, path_.mask);
            if (graph_.size() > max_nodes) return std::nullopt;
        }
        if (escaped_ == Graph::everyone) return std::nullopt;
        NodeId verdict = constant(0);
        for (const auto& [value, mask] : exits_) verdict = graph_.select(mask, value, verdict);
        return Flattened{std::move(graph_), verdict, escaped_, table_};
    }

private:
    void step(const Alu& in) {
        const bool needs_upper_half =
            in.op == AluOp::rsh || in.op == AluOp::arsh || in.op == AluOp::div || in.op == AluOp::mod;
        if (in.width == Width::w64 && needs_upper_half && !operands_fit(32)) return escape();
        const std::optional<NodeId> result = compute(in, reg(in.dst), value(in.src));
        if (!result) return escape();
        reg(in.dst) = *result;
    }

    std::optional<NodeId> compute(const Alu& in, NodeId dst, NodeId src) {
        switch (in.op) {
        case AluOp::add:
        case AluOp::sub:
        case AluOp::mul:
        case AluOp::bit_or:
        case AluOp::bit_and:
        case AluOp::bit_xor: return graph_.compute(in.op, dst, src);
        case AluOp::neg: return graph_.compute(AluOp::sub, constant(0), dst);
        case AluOp::mov:
        case AluOp::movsx32: return src;
        case AluOp::movsx8: return with(AluOp::arsh, with(AluOp::lsh, src, 24), 24);
        case AluOp::movsx16: return with(AluOp::arsh, with(AluOp::lsh, src, 16), 16);
        case AluOp::lsh:
        case AluOp::rsh:
        case AluOp::arsh: return shift(in, dst, src);
        case AluOp::div:
        case AluOp::mod: return divide(in.op, dst, src);
        case AluOp::sdiv:
        case AluOp::smod: return std::nullopt;
        }
        std::abort();
    }

    NodeId shift(const Alu& in, NodeId dst, NodeId src) {
        const NodeId count = with(AluOp::bit_and, src, 31);
        if (in.width == Width::w64)
            keep_or_escape(graph_.equal(path_.mask, with(AluOp::bit_and, src, 32), constant(0)));
        if (in.op == AluOp::lsh && count == constant(2) && is_low_nibble_of_a_byte(dst)) {
            // An IPv4 header's length. Keeping only the packets without options fixes every offset that follows.
            constexpr uint32_t usual_words = 5;
            keep_or_escape(graph_.equal(path_.mask, dst, constant(usual_words)));
            return constant(4 * usual_words);
        }
        // In 64 bits the operand fits its lane, so it is not negative.
        return graph_.compute(in.op == AluOp::arsh && in.width == Width::w64 ? AluOp::rsh : in.op, dst, count);
    }

    bool is_low_nibble_of_a_byte(NodeId id) const {
        const Node& node = graph_[id];
        if (node.kind != Node::Kind::alu || node.op != AluOp::bit_and) return false;
        const Node* byte = &graph_[node.inputs[0]];
        while (byte->kind == Node::Kind::select) byte = &graph_[byte->inputs[1]];
        return byte->kind == Node::Kind::field && byte->size == 1 && graph_.constant_in(node.inputs[1]) == 0xfU;
    }

    std::optional<NodeId> divide(AluOp op, NodeId dst, NodeId src) {
        const auto divisor = graph_.constant_in(src);
        if (!divisor || !std::has_single_bit(*divisor)) return std::nullopt;
        return op == AluOp::div ? with(AluOp::rsh, dst, std::countr_zero(*divisor))
                                : with(AluOp::bit_and, dst, *divisor - 1);
    }

    void step(const ByteSwap& in) {
        const NodeId word = reg(in.dst);
        if (in.order == ByteSwap::Order::little) {
            reg(in.dst) = with(AluOp::bit_and, word, zero_extend(~0U, in.size));
            return;
        }
        if (in.size == 8) return escape();
        reg(in.dst) = constant(0);
        for (unsigned byte = 0; byte < in.size; ++byte)
            reg(in.dst) = graph_.compute(AluOp::bit_or, with(AluOp::lsh, reg(in.dst), 8),
                                         with(AluOp::bit_and, with(AluOp::rsh, word, 8 * byte), 0xff));
    }

    void step(const LoadImmediate& in) {
        const bool is_number = in.source == LoadImmediate::Source::number;
        reg(in.dst) = constant(is_number ? in.value : in.value >> 32);
        if (is_number) return;
        if (in.source != LoadImmediate::Source::map_index_value) return escape();
        // The facts do not say which map a pointer is into, so lanes know only one.
        const std::vector<uint8_t>& data = (*program_.program().maps)[static_cast<MapIndex>(in.value)].data;
        if (!table_ && data.size() <= INT32_MAX) table_ = data.data();
        if (table_ != data.data()) escape();
    }

    void step(const Filler&) {}

    void step(const Load& in) {
        const auto [type, offset] = fact().place;
        if (in.size < 4) return escape();
        const auto member =
            type == Type::context ? place_in_context(hook(), in.from.offset, in.size, false)->offset : -1;
        if (member == offsetof(Packet, length))
            reg(in.dst) = graph_.length();
        else if (member == offsetof(Packet, captured))
            reg(in.dst) = graph_.captured();
        else if (type == Type::map_value)
            reg(in.dst) = graph_.entry(path_.mask, with(AluOp::add, reg(in.from.base), in.from.offset));
        else if (type == Type::stack && offset && path_.stack_words.contains(*offset))
            reg(in.dst) = path_.stack_words[*offset];
        else
            escape();
    }

    void step(const Store& in) {
        const auto [type, offset] = fact().place;
        if (type != Type::stack || !offset || in.size < 4) return escape();
        path_.stack_words[*offset] = value(in.src);
        if (in.size == 8) path_.stack_words.erase(*offset + 4);
    }

    void step(const PacketLoad& in) {
        const NodeId offset = with(AluOp::add, in.index ? reg(*in.index) : constant(0), in.offset);
        const NodeId end = with(AluOp::add, offset, in.size);
        if (const auto fixed = graph_.constant_in(offset)) {
            require_above(graph_.captured(), std::min(*fixed, max_packet_size) + in.size - 1);
            const bool in_window = *fixed <= Batch::header_window - in.size;
            reg(r0) = in_window ? graph_.field(*fixed, in.size) : graph_.gather(path_.mask, end, in.size);
            return;
        }
        if (const auto chosen = in.offset >= 0 && in.offset < int{Batch::header_window}
                                    ? graph_.chosen_field(reg(*in.index), in.offset, in.size)
                                    : std::nullopt) {
            require_above(graph_.compute(AluOp::sub, graph_.captured(), reg(*in.index)), in.offset + in.size - 1);
            reg(r0) = *chosen;
            return;
        }
        // A gather reads the four bytes that end where the field does. An end that is negative or has wrapped is not
        // above 3 either, and the scalar code knows what to do with it.
        keep_or_escape(graph_.greater(path_.mask, end, constant(3)));
        path_.mask = graph_.without(path_.mask, graph_.greater(path_.mask, end, graph_.captured()));
        reg(r0) = graph_.gather(path_.mask, end, in.size);
    }

    /// Shorter packets drop out of every mask, which leaves them the verdict 0.
    void require_above(NodeId bytes, uint32_t floor) {
        path_.mask = exceeding(bytes, constant(floor));
        note_greater(bytes, constant(floor));
    }

    NodeId exceeding(NodeId left, NodeId right) {
        const auto floor = path_.floors.find(left);
        const auto bound = graph_.constant_in(right);
        const bool is_known = bound && floor != path_.floors.end() && floor->second >= static_cast<int32_t>(*bound);
        return is_known ? path_.mask : graph_.greater(path_.mask, left, right);
    }

    void note_greater(NodeId left, NodeId right) {
        if (const auto bound = graph_.constant_in(right)) {
            int32_t& floor = path_.floors.try_emplace(left, INT32_MIN).first->second;
            floor = std::max(floor, static_cast<int32_t>(*bound));
        }
    }

    void step(const Branch& in) {
        if (!fact().jumps) return;
        if (!fact().falls_through) return step(Jump{});
        if (in.width == Width::w64 && !operands_fit(32)) return escape();

        Comparison form = comparison_of(in.condition);
        form.negated ^= form.relation == Comparison::Relation::overlaps;
        NodeId left = reg(in.left), right = value(in.right);
        if (form.swapped) std::swap(left, right);
        const NodeId yes = compare(form.relation, in.width, left, right);
        const NodeId no = graph_.without(path_.mask, yes);
        const auto floors = path_.floors;
        const auto follow = [&](bool holds) {
            path_.floors = floors;
            path_.mask = holds ? yes : no;
            if (holds && form.relation == Comparison::Relation::greater && in.width == Width::w32)
                note_greater(left, right);
        };
        follow(!form.negated);
        send(block().target, path_.mask);
        follow(form.negated);
    }

    /// For `overlaps`, the packets for which it does not hold.
    NodeId compare(Comparison::Relation relation, Width width, NodeId left, NodeId right) {
        using enum Comparison::Relation;
        if (relation == equal) return graph_.equal(path_.mask, left, right);
        if (relation == overlaps)
            return graph_.equal(path_.mask, graph_.compute(AluOp::bit_and, left, right), constant(0));
        if (operands_fit(31) || (relation == greater && width == Width::w32)) return exceeding(left, right);
        return graph_.greater(path_.mask, with(AluOp::bit_xor, left, sign_bit), with(AluOp::bit_xor, right, sign_bit));
    }

    void step(const Jump&) { send(block().target, std::exchange(path_.mask, Graph::nobody)); }

    void step(const Exit&) {
        NodeId& mask = exits_[reg(r0)];
        if (reg(r0) != constant(0)) mask = graph_.either(mask, path_.mask);
        path_.mask = Graph::nobody;
    }

    template <class CallOrAtomic>
    void step(const CallOrAtomic&) {
        escape();
    }

    void send(BlockId to, NodeId mask) {
        if (mask == Graph::nobody) return;
        if (to <= block_ || program_.graph().blocks[to].loop_end > to) {  // Into a loop, or round one.
            escaped_ = graph_.either(escaped_, mask);
            return;
        }
        Path& there = arrivals_[to];
        if (there.mask == Graph::nobody) {
            there = path_;
            there.mask = mask;
            return;
        }
        for (unsigned r = 0; r < register_count; ++r)
            if (program_.graph().blocks[to].live[r])
                there.registers[r] = graph_.select(mask, path_.registers[r], there.registers[r]);
        std::erase_if(there.stack_words, [&](const auto& word) { return !path_.stack_words.contains(word.first); });
        for (auto& [offset, word] : there.stack_words) word = graph_.select(mask, path_.stack_words[offset], word);
        std::erase_if(there.floors, [&](const auto& floor) { return !path_.floors.contains(floor.first); });
        for (auto& [node, floor] : there.floors) floor = std::min(floor, path_.floors[node]);
        there.mask = graph_.either(there.mask, mask);
    }

    void keep_or_escape(NodeId kept) {
        escaped_ = graph_.either(escaped_, graph_.without(path_.mask, kept));
        path_.mask = kept;
    }
    void escape() { keep_or_escape(Graph::nobody); }

    NodeId constant(uint32_t number) { return graph_.constant(number); }
    NodeId with(AluOp op, NodeId word, uint32_t number) { return graph_.compute(op, word, constant(number)); }
    NodeId& reg(Reg reg) { return path_.registers[reg]; }
    NodeId value(Operand operand) { return operand.reg ? reg(*operand.reg) : constant(operand.imm); }

    const Block& block() const { return program_.graph().blocks[block_]; }
    const Hook& hook() const { return *program_.program().hook; }
    const Fact& fact() const { return program_.facts().at[pc_]; }
    bool operands_fit(unsigned bits) const { return fact().largest_operand >> bits == 0; }

    const Verified& program_;
    Graph graph_;
    std::vector<Path> arrivals_;
    std::map<NodeId, NodeId> exits_;  ///< The mask of the packets that return each value.
    NodeId escaped_ = Graph::nobody;
    const uint8_t* table_ = nullptr;
    Path path_;
    BlockId block_ = 0;
    Pc pc_ = 0;
};

}  // namespace

std::optional<Flattened> flatten(const Verified& program) {
    if (program.code().size() > max_slots) return std::nullopt;
    return Flattener(program).run();
}

}  // namespace weir::jit
