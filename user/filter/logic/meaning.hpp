// From what an expression says to what it means for one source.
#pragma once

#include "user/filter/logic/comparisons.hpp"
#include "user/filter/logic/routines.hpp"
#include "user/filter/logic/sets.hpp"

namespace weir::filter {

/// A parsed expression, with all that is the same for every source.
struct Parsed {
    explicit Parsed(std::string expression, const std::string& folder = {});
    Parsed(const Parsed&) = delete;
    Parsed& operator=(const Parsed&) = delete;

    const std::string text;
    const Tree tree;
    const Sets sets;
};

class Meaning {
public:
    Meaning(const Parsed& expression, const Source& from)
        : parsed(expression), source(from), routines(from.link, expression.tree.layers) {}

    /// Throws a `Mistake` if libpcap refuses a primitive, or the source hides what one tests.
    FormulaId of(const Clause& clause);

    /// The terms of a layer. Throws `Routines::Refused` if libpcap knows of no protocol there.
    Headers headers(uint32_t layer);
    /// Whether weir finds the relation's fields itself, rather than libpcap.
    bool reads_natively(const Relation& relation, uint32_t layer) const;
    /// The number in each place that a VLAN tag may be, outermost first, and whether the tag is there.
    std::vector<std::pair<FormulaId, Field>> tags();

    const Parsed& parsed;
    const Source source;
    Logic logic;
    Routines routines;
    std::vector<std::string> warnings;
    bool sees_tags = false;  ///< The answer would be wrong if a tag had been taken out of the frame unseen.

private:
    /// What holds whatever the tags are, and for each number of them, what holds using no more than those.
    struct Order {
        FormulaId common;
        std::vector<FormulaId> using_first;
    };

    Order follow_tags(const Clause& clause, Order order);
    Field tag_control(uint32_t position);
    FormulaId of_primitive(const Clause& clause);

    FormulaId mean(const Group& group, const Clause& clause);
    FormulaId mean(const Addresses& addresses, const Clause& clause);
    FormulaId mean(const Ports& ports, const Clause& clause);
    FormulaId mean(const Tag&, const Clause& clause);  ///< Only on a link that has no tags.
    FormulaId mean(const NetworkProtocol& network, const Clause& clause);
    FormulaId mean(const IpProtocol& protocol, const Clause& clause);
    FormulaId mean(const OuterType& type, const Clause& clause);
    FormulaId mean(const Heading& heading, const Clause& clause);
    FormulaId mean(const InterfaceIndex& interface, const Clause& clause);
    FormulaId mean(const Relation& relation, const Clause& clause);
    FormulaId mean(const Foreign& foreign, const Clause& clause);

    FormulaId is_among(const std::vector<Prefix>& prefixes, bool is_ip6, const Headers& in, uint32_t offset);
    FormulaId is_among(const std::vector<Range>& ranges, const Field& field);
    FormulaId on_side(Side side, FormulaId at_source, FormulaId at_destination);
    void look_at_tags(const Clause& clause);
    void doubt(const Clause& clause, std::string_view cause, std::string_view remedy);
    [[noreturn]] void refuse(const Clause& clause, std::string_view cause, std::string_view remedy) const;
};

}  // namespace weir::filter
