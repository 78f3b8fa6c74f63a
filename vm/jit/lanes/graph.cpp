#include "vm/jit/lanes/graph.hpp"

#include "vm/isa/semantics.hpp"
#include "vm/program/packet.hpp"

namespace weir::jit {

using Kind = Node::Kind;

Graph::Graph() {
    intern({Kind::nobody});
    intern({Kind::everyone});
}

NodeId Graph::intern(const Node& node) {
    const auto [entry, is_new] = ids_.emplace(node, nodes_.size());
    if (is_new) nodes_.push_back(node);
    return entry->second;
}

std::optional<uint32_t> Graph::constant_in(NodeId id) const {
    return nodes_[id].kind == Kind::constant ? std::optional(nodes_[id].number) : std::nullopt;
}

NodeId Graph::constant(uint32_t number) { return intern({.kind = Kind::constant, .number = number}); }
NodeId Graph::captured() { return intern({Kind::captured}); }
NodeId Graph::length() { return intern({Kind::length}); }
NodeId Graph::field(uint32_t offset, uint8_t size) { return intern({Kind::field, {}, offset, size}); }
NodeId Graph::gather(NodeId mask, NodeId end, uint8_t size) { return intern({Kind::gather, {mask, end}, 0, size}); }
NodeId Graph::entry(NodeId mask, NodeId offset) { return intern({Kind::entry, {mask, offset}}); }

std::optional<NodeId> Graph::chosen_field(NodeId start, uint32_t offset, uint8_t size) {
    unsigned choices_left = 16;  // Blending more than these would be slower than a gather.
    const std::optional<NodeId> chosen = chosen_field(start, offset, size, choices_left);
    return chosen == nobody ? constant(0) : chosen;
}

/// `nobody` stands for a field that lies past the end of any packet, and so may have any value.
std::optional<NodeId> Graph::chosen_field(NodeId start, uint32_t offset, uint8_t size, unsigned& choices_left) {
    const Node node = nodes_[start];
    const auto [first, second, third] = node.inputs;
    if (node.kind == Kind::constant) {
        const uint32_t place = node.number + offset;
        if (place <= Batch::header_window - size) return field(place, size);
        return place >= max_packet_size && place <= 4 * max_packet_size ? std::optional(nobody) : std::nullopt;
    }
    if (choices_left == 0) return std::nullopt;
    --choices_left;
    if (node.kind == Kind::alu && node.op == AluOp::add && constant_in(second))
        return chosen_field(first, offset + *constant_in(second), size, choices_left);
    if (node.kind != Kind::select) return std::nullopt;
    const auto inside = chosen_field(second, offset, size, choices_left);
    const auto outside = chosen_field(third, offset, size, choices_left);
    if (!inside || !outside) return std::nullopt;
    return inside == nobody ? outside : outside == nobody ? inside : select(first, *inside, *outside);
}

NodeId Graph::compute(AluOp op, NodeId a, NodeId b) {
    const auto left = constant_in(a), right = constant_in(b);
    if (left && right) return constant(alu(op, *left, *right));
    const bool commutes = op != AluOp::sub && op != AluOp::lsh && op != AluOp::rsh && op != AluOp::arsh;
    if (left && commutes) return compute(op, b, a);
    if (right == (op == AluOp::mul ? 1U : op == AluOp::bit_and ? ~0U : 0U)) return a;
    return intern({.kind = Kind::alu, .inputs = {a, b}, .op = op});
}

NodeId Graph::select(NodeId mask, NodeId a, NodeId b) {
    if (mask == everyone || a == b) return a;
    return mask == nobody ? b : intern({Kind::select, {mask, a, b}});
}

NodeId Graph::equal(NodeId mask, NodeId a, NodeId b) { return compare(Kind::equal, Condition::eq, mask, a, b); }
NodeId Graph::greater(NodeId mask, NodeId a, NodeId b) { return compare(Kind::greater, Condition::sgt, mask, a, b); }

NodeId Graph::compare(Kind kind, Condition condition, NodeId mask, NodeId a, NodeId b) {
    if (const auto right = constant_in(b))
        if (const auto outcome = holds_for_every_choice(condition, a, *right)) return *outcome ? mask : nobody;
    return mask == nobody ? nobody : intern({kind, {mask, a, b}});
}

/// The outcome, if `a` is a constant or a choice among a few that all give the same.
std::optional<bool> Graph::holds_for_every_choice(Condition condition, NodeId a, uint32_t b, unsigned depth) const {
    constexpr unsigned max_depth = 4;
    const Node& node = nodes_[a];
    if (node.kind == Kind::constant) return holds(condition, node.number, b);
    if (node.kind != Kind::select || depth == max_depth) return std::nullopt;
    const auto inside = holds_for_every_choice(condition, node.inputs[1], b, depth + 1);
    return inside == holds_for_every_choice(condition, node.inputs[2], b, depth + 1) ? inside : std::nullopt;
}

bool Graph::is_part_of(NodeId part, NodeId mask) const {
    const Node& node = nodes_[part];
    const bool narrows = node.kind == Kind::equal || node.kind == Kind::greater || node.kind == Kind::without;
    return part == nobody || mask == everyone || part == mask || (narrows && node.inputs[0] == mask);
}

NodeId Graph::either(NodeId a, NodeId b) {
    if (a > b) std::swap(a, b);
    if (is_part_of(a, b)) return b;
    if (is_part_of(b, a)) return a;
    // The two sides of a branch, meeting again.
    if (const Node& rest = nodes_[b];
        rest.kind == Kind::without && rest.inputs[1] == a && is_part_of(a, rest.inputs[0]))
        return rest.inputs[0];
    return intern({Kind::either, {a, b}});
}

NodeId Graph::without(NodeId mask, NodeId removed) {
    if (removed == nobody) return mask;
    return is_part_of(mask, removed) ? nobody : intern({Kind::without, {mask, removed}});
}

std::vector<NodeId> Graph::needed_for(std::initializer_list<NodeId> results) const {
    std::vector<bool> needed(nodes_.size());
    for (const NodeId result : results) needed[result] = true;
    for (NodeId id = nodes_.size(); id-- > 0;)
        if (needed[id])
            for (const NodeId input : nodes_[id].inputs) needed[input] = true;

    std::vector<NodeId> ids;
    for (NodeId id = 0; id < nodes_.size(); ++id)
        if (needed[id]) ids.push_back(id);
    return ids;
}

}  // namespace weir::jit
