#include "vm/jit/shortcut/diagram.hpp"

#include <algorithm>

#include "vm/isa/semantics.hpp"
#include "vm/jit/lanes/flatten.hpp"
#include "vm/program/packet.hpp"

namespace weir::jit {
namespace {

/// These bound the time and the stack that a filter costs which is too large to gain anything.
constexpr size_t max_flat_nodes = 400;
constexpr size_t max_steps = 30'000;

/// Follows every path through the lanes' graph. On one path, each mask is everyone or nobody, so selections vanish.
class Unfolder {
public:
    struct TooLarge {};

    Unfolder(const Flattened& flat, std::vector<NodeId> order)
        : flat_(flat), order_(std::move(order)), values_(flat.graph.size()) {}

    Diagram run() {
        const NodeId root = follow(0);
        return {std::move(graph_), root};
    }

private:
    using Kind = Node::Kind;

    /// What becomes of the packets that agree with `known_`, from that place in the order on.
    NodeId follow(size_t place) {
        for (; place < order_.size(); ++place) {
            if (++steps_ > max_steps) throw TooLarge();
            const Node& node = flat_.graph[order_[place]];
            if (node.kind == Kind::gather && values_[node.inputs[0]] == Graph::everyone)
                return graph_.constant(Diagram::undecided);
            const NodeId value = values_[order_[place]] = evaluate(node);
            if (graph_[value].kind == Kind::equal || graph_[value].kind == Kind::greater) return fork(place, value);
        }
        const uint32_t verdict = graph_.constant_in(values_[flat_.verdict]).value_or(Diagram::undecided);
        const bool escapes = values_[flat_.escaped] == Graph::everyone;
        return graph_.constant(escapes ? Diagram::undecided : std::min(verdict, Diagram::undecided));
    }

    NodeId fork(size_t place, NodeId test) {
        const auto assuming = [&](NodeId outcome) {
            known_.emplace_back(test, values_[order_[place]] = outcome);
            const NodeId result = follow(place + 1);
            known_.pop_back();
            return result;
        };
        const NodeId inside = assuming(Graph::everyone);
        return graph_.select(test, inside, assuming(Graph::nobody));
    }

    NodeId evaluate(const Node& node) {
        const NodeId first = values_[node.inputs[0]], second = values_[node.inputs[1]], third = values_[node.inputs[2]];
        switch (node.kind) {
        case Kind::constant: return graph_.constant(node.number);
        case Kind::captured: return graph_.captured();
        case Kind::length: return graph_.length();
        case Kind::field: return graph_.field(node.number, node.size);
        case Kind::gather:
        case Kind::entry: return graph_.constant(0);  // Nobody on this path loads it.
        case Kind::alu: return graph_.compute(node.op, first, second);
        case Kind::select: return graph_.select(first, second, third);
        case Kind::nobody: return Graph::nobody;
        case Kind::everyone: return Graph::everyone;
        case Kind::equal: return recalled(graph_.equal(first, second, third));
        case Kind::greater: return first == Graph::nobody ? first : recalled(greater(second, third));
        case Kind::either: return graph_.either(first, second);
        case Kind::without: return graph_.without(first, second);
        }
        std::abort();
    }

    /// Most checks of the captured length, which read `captured - start > bound`, are the same for every packet.
    NodeId greater(NodeId left, NodeId right) {
        const Node node = graph_[left];
        const bool subtracts = node.kind == Kind::alu && node.op == AluOp::sub;
        const auto start = subtracts ? graph_.constant_in(node.inputs[1]) : 0;
        const auto bound = graph_.constant_in(right);
        if ((subtracts ? node.inputs[0] : left) != graph_.captured() || !start || !bound || *start > INT32_MAX)
            return graph_.greater(Graph::everyone, left, right);
        const int64_t too_short = int64_t{*start} + static_cast<int32_t>(*bound);
        if (too_short < Diagram::least_captured) return Graph::everyone;
        if (too_short >= max_packet_size) return Graph::nobody;
        return graph_.greater(Graph::everyone, graph_.captured(), graph_.constant(too_short));
    }

    /// The outcome of `test` if the path so far settles it, and otherwise the test.
    NodeId recalled(NodeId test) const {
        const Node& node = graph_[test];
        for (const auto& [earlier, outcome] : known_) {
            if (earlier == test) return outcome;
            const Node& other = graph_[earlier];
            if (outcome == Graph::everyone && node.kind == Kind::equal && other.kind == Kind::equal &&
                node.inputs[1] == other.inputs[1] && graph_.constant_in(node.inputs[2]) &&
                graph_.constant_in(other.inputs[2]))
                return Graph::nobody;
        }
        return test;
    }

    const Flattened& flat_;
    std::vector<NodeId> order_;
    Graph graph_;
    std::vector<NodeId> values_;  ///< For each of the lanes' nodes, the node of `graph_` that it is on this path.
    std::vector<std::pair<NodeId, NodeId>> known_;  ///< The tests on this path, with everyone or nobody for each.
    size_t steps_ = 0;
};

uint32_t word_for(const Graph& graph, NodeId id, const Sample& sample, std::map<NodeId, uint32_t>& known) {
    if (const auto found = known.find(id); found != known.end()) return found->second;
    const Node& node = graph[id];
    uint32_t word = 0;
    switch (node.kind) {
    case Node::Kind::constant: return node.number;
    case Node::Kind::captured: return sample.captured;
    case Node::Kind::length: return sample.length;
    case Node::Kind::field:
        for (const uint8_t byte : std::span(sample.header).subspan(node.number, node.size)) word = word << 8 | byte;
        return word;
    case Node::Kind::alu:
        word = alu(node.op, word_for(graph, node.inputs[0], sample, known),
                   word_for(graph, node.inputs[1], sample, known));
        return known[id] = word;
    default: std::abort();  // A comparison involves no other words.
    }
}

}  // namespace

bool Diagram::holds_for(NodeId test, const Sample& sample) const {
    const Node& node = graph[test];
    std::map<NodeId, uint32_t> known;
    return holds(node.kind == Node::Kind::equal ? Condition::eq : Condition::sgt,
                 word_for(graph, node.inputs[1], sample, known), word_for(graph, node.inputs[2], sample, known));
}

std::optional<Diagram> diagram_of(const Verified& filter) try {
    const std::optional<Flattened> flat = flatten(filter);
    if (!flat || flat->table) return std::nullopt;
    std::vector<NodeId> order = flat->graph.needed_for({flat->verdict, flat->escaped});
    if (order.size() > max_flat_nodes) return std::nullopt;
    return Unfolder(*flat, std::move(order)).run();
} catch (Unfolder::TooLarge) {
    return std::nullopt;
}

}  // namespace weir::jit
