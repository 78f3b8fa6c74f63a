// What an expression says, with its names looked up and its lists read. None of it depends on the link.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "user/filter/syntax/keywords.hpp"
#include "vm/isa/instruction.hpp"

namespace weir::filter {

/// A host or a network. No bit is set past its length.
struct Prefix {
    std::array<uint32_t, 4> words{};  ///< The most significant first. IPv4 has only that one.
    uint8_t length = 32;
    bool is_ip6 = false;

    unsigned word_count() const { return is_ip6 ? 4 : 1; }
    bool is_host() const { return length == 32 * word_count(); }
    uint32_t mask(unsigned word) const {
        return length <= 32 * word ? 0 : length >= 32 * (word + 1) ? ~0U : ~0U << (32 * (word + 1) - length);
    }
};

/// Both ends are included.
struct Range {
    uint16_t low;
    uint16_t high;
};

enum class Side : uint8_t { either, source, destination, both };

struct Addresses {
    uint16_t ether_type;  ///< Or 0 for any that has addresses.
    Side side;
    std::vector<Prefix> values;
};

struct Ports {
    uint8_t protocol;  ///< Or 0 for any that has ports.
    Side side;
    std::vector<Range> values;
};

/// `vlan`.
struct Tag {
    std::vector<Range> values;  ///< Empty for any.
};

struct NetworkProtocol {
    uint16_t ether_type;
};

struct IpProtocol {
    uint16_t ether_type;  ///< Or 0 for both versions.
    uint32_t number;
};

/// `ether proto` of a tag's type, which sees the frame as it was on the wire.
struct OuterType {
    uint16_t ether_type;
};

/// `inbound` or `outbound`.
struct Heading {
    bool outbound;
};

struct InterfaceIndex {
    uint32_t index;
};

struct Arithmetic {
    enum class Kind : uint8_t { number, length, load, operation };

    Kind kind = Kind::number;
    uint32_t number = 0;              ///< For a load, its size.
    const Keyword* header = nullptr;  ///< That a load counts from.
    AluOp op = AluOp::add;
    std::vector<Arithmetic> operands;  ///< A load's offset, or an operation's two sides.
    uint32_t depth = 0;

    bool contains(const auto& predicate) const {
        for (const Arithmetic& operand : operands)
            if (operand.contains(predicate)) return true;
        return predicate(*this);
    }
};

inline bool is_division(AluOp op) { return op == AluOp::div || op == AluOp::mod; }
inline bool may_divide_by_zero(const Arithmetic& part) {
    return is_division(part.op) && part.operands[1].kind != Arithmetic::Kind::number;
}

struct Relation {
    Condition condition;
    std::vector<Arithmetic> sides;

    bool contains(const auto& predicate) const { return sides[0].contains(predicate) || sides[1].contains(predicate); }
};

/// A primitive that is left to libpcap.
struct Foreign {
    bool reads_wire = false;  ///< It counts from the start of the frame, tags and all.
};

struct Clause;

struct Group {
    enum class Kind : uint8_t { all, any, negation };

    Kind kind;
    std::vector<Clause> operands;
};

struct Clause {
    std::variant<Group, Addresses, Ports, Tag, NetworkProtocol, IpProtocol, OuterType, Heading, InterfaceIndex,
                 Relation, Foreign>
        form;
    std::string_view text;  ///< Within the expression's.
    std::string words;      ///< For libpcap, if the primitive may have to be left to it.
    uint32_t layer = 0;     ///< Indexes `Tree::layers`.
    uint32_t merged = 0;    ///< How many more terms of its chain it stands for.
    uint32_t depth = 0;
    bool orders_tags = false;  ///< It holds a `vlan` that is not negated.
    bool divides = false;      ///< It may divide by zero, which rejects the packet, so nothing may be moved past it.
};

/// What `mpls`, `pppoes` or `geneve` leads into. The first layer is the link itself.
struct Layer {
    std::string preamble;  ///< Always true. Put before a primitive, it has libpcap compile that for this layer.
    bool has_own_link = false;
};

struct Tree {
    Clause root;
    std::vector<Layer> layers;
    std::vector<std::string> warnings;
};

}  // namespace weir::filter
