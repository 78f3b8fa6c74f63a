// A program without branches: each node is one value for every packet of a group.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "vm/isa/instruction.hpp"

namespace weir::jit {

using NodeId = uint32_t;

struct Node {
    enum class Kind : uint8_t {
        // A 32-bit word for each packet.
        constant,  ///< `number`.
        captured,
        length,
        field,   ///< The `size` big-endian bytes at `number`, within the header window. Noise if they are missing.
        gather,  ///< (mask, end): the `size` big-endian bytes before `end`, where 4 <= end <= captured.
        entry,   ///< (mask, offset): the word at that offset in the program's table.
        alu,     ///< (a, b): `op`, which is one that vector units have. A shift's count is below 32.
        select,  ///< (mask, a, b): a within the mask, and b outside it.

        // A mask: a set of the packets.
        nobody,
        everyone,
        equal,    ///< (mask, a, b): those within the mask for which a == b.
        greater,  ///< (mask, a, b): the same for a > b, signed.
        either,   ///< (mask, mask).
        without,  ///< (mask, mask).
    };

    Kind kind;
    std::array<NodeId, 3> inputs{};  ///< Earlier nodes. Those that it does not use are `Graph::nobody`.
    uint32_t number = 0;
    uint8_t size = 0;
    AluOp op = AluOp::add;

    auto operator<=>(const Node&) const = default;
};

/// Nodes are simplified as they are made, and made only once, so equal values have equal ids.
class Graph {
public:
    static constexpr NodeId nobody = 0;
    static constexpr NodeId everyone = 1;

    Graph();

    NodeId constant(uint32_t number);
    NodeId captured();
    NodeId length();
    NodeId field(uint32_t offset, uint8_t size);
    NodeId gather(NodeId mask, NodeId end, uint8_t size);
    NodeId entry(NodeId mask, NodeId offset);
    /// `field`, at an offset that is chosen among a few constants. Nothing, if it is not.
    std::optional<NodeId> chosen_field(NodeId start, uint32_t offset, uint8_t size);
    NodeId compute(AluOp op, NodeId a, NodeId b);
    NodeId select(NodeId mask, NodeId a, NodeId b);

    NodeId equal(NodeId mask, NodeId a, NodeId b);
    NodeId greater(NodeId mask, NodeId a, NodeId b);
    NodeId either(NodeId a, NodeId b);
    NodeId without(NodeId mask, NodeId removed);

    size_t size() const { return nodes_.size(); }
    const Node& operator[](NodeId id) const { return nodes_[id]; }
    std::optional<uint32_t> constant_in(NodeId id) const;
    /// The nodes that `results` depend on, inputs first.
    std::vector<NodeId> needed_for(std::initializer_list<NodeId> results) const;

private:
    NodeId intern(const Node& node);
    NodeId compare(Node::Kind kind, Condition condition, NodeId mask, NodeId a, NodeId b);
    std::optional<NodeId> chosen_field(NodeId start, uint32_t offset, uint8_t size, unsigned& choices_left);
    std::optional<bool> holds_for_every_choice(Condition condition, NodeId a, uint32_t b, unsigned depth = 0) const;
    bool is_part_of(NodeId part, NodeId mask) const;

    std::vector<Node> nodes_;
    std::map<Node, NodeId> ids_;
};

}  // namespace weir::jit
