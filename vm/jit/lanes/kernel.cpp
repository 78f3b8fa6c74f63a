#include "vm/jit/lanes/kernel.hpp"

#include "vm/jit/lanes/flatten.hpp"
#include "vm/jit/lanes/pieces.hpp"
#include "vm/jit/lanes/vectors.hpp"

namespace weir::jit {
namespace {

namespace x86 = asmjit::x86;
using x86::Inst::Id;
using Kind = Node::Kind;
using Vec = Vectors::Vec;
using Mask = Vectors::Mask;

/// Spilled vectors. A larger frame could step over the guard below a thread's stack.
constexpr uint32_t max_frame_size = 32 << 10;
constexpr uint32_t zero_bytes = 0x80808080;

std::vector<uint32_t> pieces_for(const Graph& graph, const std::vector<NodeId>& nodes) {
    std::vector<Field> fields;
    for (const NodeId id : nodes)
        if (graph[id].kind == Kind::field) fields.push_back({graph[id].number, graph[id].size});
    return choose_pieces(fields);
}

class KernelWriter {
public:
    KernelWriter(const Flattened& flat, unsigned lanes, Draft& draft)
        : flat_(flat),
          nodes_(flat.graph.needed_for({flat.verdict, flat.escaped})),
          pieces_(pieces_for(flat.graph, nodes_)),
          values_(nodes_.back() + 1),
          cc_(&draft.code) {
        function_ = cc_.addFunc(asmjit::FuncSignatureT<void, void*, void*, void*, void*, void*, size_t, void*>());
        for (size_t i = 0;
             x86::Gp * argument : {&data_, &captured_, &length_, &verdicts_, &escaped_, &count_, &upcoming_})
            function_->setArg(i++, *argument = cc_.newUIntPtr());
        vectors_ = lanes == 16 ? avx512_vectors(cc_) : avx2_vectors(cc_);
    }

    void write() {
        const asmjit::Label group = cc_.newLabel();
        first_ = cc_.newUIntPtr();
        cc_.xor_(first_, first_);
        cc_.bind(group);
        prefetch();
        for (const NodeId id : nodes_) values_[id] = evaluate(flat_.graph[id]);
        cc_.vmovups(words_in(verdicts_), vectors_->in_register(values_[flat_.verdict]));
        vectors_->store_bits(x86::ptr(escaped_), mask(flat_.escaped));

        cc_.add(escaped_, vectors_->lanes / 8);
        cc_.add(first_, vectors_->lanes);
        cc_.cmp(first_, count_);
        cc_.jb(group);
        cc_.vzeroupper();
        cc_.endFunc();
        cc_.finalize();
    }

    uint32_t frame_size() const { return function_->frame().finalStackSize(); }
    uint32_t reach() const { return pieces_.empty() ? 0 : pieces_.back() + piece_size; }

private:
    /// A piece on its way from rows to columns. Each stage is made when it is first wanted.
    struct Piece {
        std::array<Vec, 4> rows;  ///< Row i has the piece of packets i, i + 4 and so on.
        std::array<std::optional<std::pair<Vec, Vec>>, 2> pairs;
        std::array<std::optional<Vec>, 4> columns;
    };

    asmjit::Operand evaluate(const Node& node) {
        const auto [first, second, third] = node.inputs;
        switch (node.kind) {
        case Kind::constant: return vectors_->constant(node.number);
        case Kind::captured: return vectors_->load(words_in(captured_));
        case Kind::length: return vectors_->load(words_in(length_));
        case Kind::field: return field(node.number, node.size);
        case Kind::gather: return gather(mask(first), values_[second], node.size);
        case Kind::entry: return vectors_->look_up(mask(first), flat_.table, values_[second]);
        case Kind::alu: return vectors_->compute(node.op, values_[first], values_[second]);
        case Kind::select:
            if (flat_.graph.constant_in(third) == 0U) return vectors_->keep(mask(first), values_[second]);
            return vectors_->select(mask(first), values_[second], values_[third]);
        case Kind::nobody:
        case Kind::everyone: return {};  // Made where they are used, which is seldom.
        case Kind::equal: return compare(Id::kIdVpcmpeqd, node);
        case Kind::greater: return compare(Id::kIdVpcmpgtd, node);
        case Kind::either: return vectors_->either(mask(first), mask(second));
        case Kind::without: return vectors_->without(mask(first), mask(second));
        }
        std::abort();
    }

    Mask mask(NodeId id) {
        return id > Graph::everyone ? values_[id].as<Mask>() : vectors_->uniform(id == Graph::everyone);
    }

    Mask compare(asmjit::InstId instruction, const Node& node) {
        const auto [within, a, b] = node.inputs;
        return vectors_->compare(instruction, within == Graph::everyone ? nullptr : &values_[within].as<Mask>(),
                                 values_[a], values_[b]);
    }

    /// One shuffle picks the bytes out of a column, reverses them and zeroes the rest. A field may span two columns.
    Vec field(uint32_t offset, uint32_t size) {
        std::map<std::pair<uint32_t, uint32_t>, uint32_t> sources;
        for (uint32_t to = 0; to < size; ++to) {
            const uint32_t byte = offset + size - 1 - to;
            const uint32_t piece = piece_holding(pieces_, byte);
            uint32_t& pattern = sources.try_emplace({piece, (byte - piece) / column_size}, zero_bytes).first->second;
            pattern ^= (0x80 | (byte - piece) % column_size) << 8 * to;
        }
        std::optional<Vec> whole;
        for (const auto& [place, pattern] : sources) {
            const Vec part = vectors_->shuffle(column(place.first, place.second), pattern);
            whole = whole ? vectors_->compute(AluOp::bit_or, *whole, part) : part;
        }
        return *whole;
    }

    Vec gather(const Mask& within, const Vectors::Word& end, uint32_t size) {
        const uint32_t reversed = 0x00010203 | static_cast<uint32_t>(uint64_t{zero_bytes} << 8 * size);
        return vectors_->shuffle(vectors_->gather(within, pointer_of(0), vectors_->in_register(end), -4), reversed);
    }

    Vec column(uint32_t piece_offset, uint32_t index) {
        const auto [entry, is_new] = loaded_.try_emplace(piece_offset);
        auto& [rows, pairs, columns] = entry->second;
        if (is_new)
            for (unsigned row = 0; row < rows.size(); ++row) rows[row] = load_row(piece_offset, row);

        auto& pair = pairs[index / 2];
        const asmjit::InstId words = index < 2 ? Id::kIdVpunpckldq : Id::kIdVpunpckhdq;
        if (!pair)
            pair =
                std::pair{vectors_->interleave(words, rows[0], rows[1]), vectors_->interleave(words, rows[2], rows[3])};
        const asmjit::InstId doubles = index % 2 == 0 ? Id::kIdVpunpcklqdq : Id::kIdVpunpckhqdq;
        if (!columns[index]) columns[index] = vectors_->interleave(doubles, pair->first, pair->second);
        return *columns[index];
    }

    Vec load_row(uint32_t piece_offset, unsigned first_lane) {
        const Vec row = vectors_->fresh();
        for (unsigned lane = first_lane; lane < vectors_->lanes; lane += 4) {
            const x86::Gp packet = cc_.newUIntPtr();
            cc_.mov(packet, pointer_of(lane));
            vectors_->insert(row, lane / 4, x86::ptr(packet, static_cast<int32_t>(piece_offset), piece_size));
        }
        return row;
    }

    void prefetch() {
        if (pieces_.empty()) return;
        for (unsigned lane = 0; lane < vectors_->lanes; ++lane) {
            const x86::Gp packet = cc_.newUIntPtr();
            cc_.mov(packet, x86::ptr(upcoming_, first_, 3, static_cast<int32_t>(8 * lane)));
            cc_.prefetcht0(x86::ptr(packet, static_cast<int32_t>(pieces_.front())));
            cc_.prefetcht0(x86::ptr(packet, static_cast<int32_t>(reach() - 1)));
        }
    }

    x86::Mem pointer_of(unsigned lane) const { return x86::ptr(data_, first_, 3, static_cast<int32_t>(8 * lane)); }
    x86::Mem words_in(const x86::Gp& array) const { return x86::ptr(array, first_, 2); }

    const Flattened& flat_;
    std::vector<NodeId> nodes_;
    std::vector<uint32_t> pieces_;
    std::vector<asmjit::Operand> values_;
    std::map<uint32_t, Piece> loaded_;
    x86::Compiler cc_;
    asmjit::FuncNode* function_;
    std::unique_ptr<Vectors> vectors_;
    x86::Gp data_, captured_, length_, verdicts_, escaped_, count_, upcoming_;
    x86::Gp first_;  ///< The index of the group's first packet.
};

}  // namespace

std::optional<LaneKernel> compile_lanes(const Verified& program, unsigned lanes) {
    const std::optional<Flattened> flat = flatten(program);
    if (!flat) return std::nullopt;
    Draft draft;
    KernelWriter writer(*flat, lanes, draft);
    writer.write();
    if (writer.frame_size() > max_frame_size) return std::nullopt;
    return LaneKernel{Executable(draft), lanes, writer.reach()};
}

}  // namespace weir::jit
