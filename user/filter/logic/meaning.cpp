#include "user/filter/logic/meaning.hpp"

#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <pcap/dlt.h>

#include "user/filter/limits.hpp"
#include "user/filter/literal.hpp"
#include "user/filter/protocols.hpp"
#include "user/filter/syntax/mistake.hpp"
#include "user/filter/syntax/parser.hpp"

namespace weir::filter {
namespace {

constexpr std::string_view use_the_interface = "capture on the Ethernet interface itself";

bool is_link_field(const Arithmetic& part) { return part.header && part.header->role == Keyword::Role::link; }

}  // namespace

Parsed::Parsed(std::string expression, const std::string& folder)
    : text(std::move(expression)), tree(parse(text, folder)), sets(tree.root) {}

FormulaId Meaning::of(const Clause& clause) {
    if (!clause.orders_tags || !source.may_have_tags()) return of_primitive(clause);
    const Order order = follow_tags(clause, {Logic::always, std::vector(tags().size() + 1, Logic::always)});
    return logic.all({order.using_first.back(), order.common});
}

FormulaId Meaning::of_primitive(const Clause& clause) try {
    if (!source.may_have_tags() && !std::holds_alternative<Group>(clause.form) && routines.confuses_protocols()) {
        if (clause.words.empty())
            refuse(clause,
                   "on this link IPv4 cannot be told from IPv6, which a list or a name with several addresses needs",
                   fmt::format("write out at most {} terms, joined by 'or'", max_connectives));
        return mean(Foreign{}, clause);
    }
    return std::visit([&](const auto& form) { return mean(form, clause); }, clause.form);
} catch (const Routines::Refused& refused) {
    const bool needs_ethernet =
        refused.cause.find("ethernet") != std::string::npos || refused.cause.find("cast") != std::string::npos;
    refuse(
        clause, refused.cause,
        needs_ethernet && source.link.type != DLT_EN10MB ? use_the_interface : "pcap-filter(7) describes the language");
}

/// Each `vlan` must find its tag after those of the ones that are joined to it by `and`.
Meaning::Order Meaning::follow_tags(const Clause& clause, Order order) {
    if (!clause.orders_tags) return {logic.all({order.common, of(clause)}), std::move(order.using_first)};
    std::vector<FormulaId> reached(order.using_first.size(), Logic::never);
    if (const auto* tag = std::get_if<Tag>(&clause.form)) {
        look_at_tags(clause);
        for (size_t i = 0; const auto& [exists, id] : tags()) {
            const FormulaId fits = tag->values.empty() ? Logic::always : is_among(tag->values, id);
            reached[i + 1] = logic.any({reached[i], logic.all({exists, fits, order.using_first[i]})});
            ++i;
        }
        return {order.common, reached};
    }
    const Group& group = std::get<Group>(clause.form);
    for (const Clause& operand : group.operands) {
        if (group.kind == Group::Kind::all) {
            order = follow_tags(operand, std::move(order));
            continue;
        }
        const Order choice = follow_tags(operand, {Logic::always, order.using_first});
        for (size_t i = 0; i < reached.size(); ++i)
            reached[i] = logic.any({reached[i], logic.all({choice.using_first[i], choice.common})});
    }
    return group.kind == Group::Kind::all ? order : Order{order.common, reached};
}

std::vector<std::pair<FormulaId, Field>> Meaning::tags() {
    constexpr uint32_t id_bits = 0xfff;
    std::vector<std::pair<FormulaId, Field>> places;
    if (source.has_tag_in_metadata())
        places.push_back({logic.compare(Condition::ne, logic.datum(Datum::tag_present), 0),
                          {Logic::always, logic.compute(AluOp::bit_and, logic.datum(Datum::tag_control), id_bits)}});
    const Headers link(logic, 0);
    for (uint32_t i = 0; i < max_tags; ++i) {
        const auto [is_there, control] = tag_control(i);
        places.push_back({logic.compare(Condition::gt, link[Variable::tags], i),
                          {is_there, logic.compute(AluOp::bit_and, control, id_bits)}});
    }
    return places;
}

Field Meaning::tag_control(uint32_t position) {
    const Headers link(logic, 0);
    if (source.hides_header()) return {Logic::always, logic.tag(position)};
    if (source.has_snap()) return link.field(link[Variable::after_snap], tag_size * position, 2);
    return link.field(logic.constant(0), source.header()->size + tag_size * position, 2);
}

Headers Meaning::headers(uint32_t layer) {
    if (layer > 0 || !source.may_have_tags()) routines.add_probes(layer);
    return {logic, layer};
}

FormulaId Meaning::mean(const Group& group, const Clause&) {
    if (group.kind == Group::Kind::negation) return logic.negate(of(group.operands[0]));
    const bool is_all = group.kind == Group::Kind::all;
    FormulaId whole = is_all ? Logic::always : Logic::never;
    for (const Clause& operand : group.operands)
        whole = is_all ? logic.all({whole, of(operand)}) : logic.any({whole, of(operand)});
    return whole;
}

FormulaId Meaning::mean(const Addresses& addresses, const Clause& clause) {
    const Headers in = headers(clause.layer);
    FormulaId found = Logic::never;
    for (const auto& [ether_type, source_offset, destination_offset] : address_places) {
        if (addresses.ether_type != 0 && addresses.ether_type != ether_type) continue;
        FormulaId has_type = in.has_type(ether_type);
        // RARP has the form of ARP, so one copy of the tests serves both.
        if (addresses.ether_type == 0 && ether_type == ETH_P_RARP) continue;
        if (addresses.ether_type == 0 && ether_type == ETH_P_ARP)
            has_type = logic.any({has_type, in.has_type(ETH_P_RARP)});
        const auto at = [&, is_ip6 = ether_type == ETH_P_IPV6](uint32_t offset) {
            return is_among(addresses.values, is_ip6, in, offset);
        };
        found = logic.any(
            {found, logic.all({has_type, on_side(addresses.side, at(source_offset), at(destination_offset))})});
    }
    return found;
}

FormulaId Meaning::is_among(const std::vector<Prefix>& prefixes, bool is_ip6, const Headers& in, uint32_t offset) {
    const TermId network = in[Variable::network];
    const FormulaId is_there = in.has_bytes(network, offset + (is_ip6 ? 16 : 4));
    if (const std::optional<uint32_t> set = parsed.sets.find(&prefixes, is_ip6))
        return logic.all({is_there, logic.member(*set, logic.load(network, offset, 4))});
    FormulaId found = Logic::never;
    for (const Prefix& prefix : prefixes) {
        if (prefix.is_ip6 != is_ip6) continue;
        FormulaId matches = Logic::always;
        for (unsigned i = prefix.word_count(); i-- > 0;) {  // Neighbours differ at the end.
            if (prefix.mask(i) == 0) continue;
            const TermId word = logic.compute(AluOp::bit_and, logic.load(network, offset + 4 * i, 4), prefix.mask(i));
            matches = logic.all({matches, logic.equal(word, prefix.words[i])});
        }
        found = logic.any({found, matches});
    }
    return logic.all({is_there, found});
}

FormulaId Meaning::mean(const Ports& ports, const Clause& clause) {
    const Headers in = headers(clause.layer);
    FormulaId has_protocol = Logic::never;
    for (const uint8_t protocol : protocols_with_ports)
        if (ports.protocol == 0 || ports.protocol == protocol)
            has_protocol = logic.any({has_protocol, in.has_protocol(protocol)});
    const auto at = [&](uint32_t offset) {
        return is_among(ports.values, in.field(in[Variable::transport], offset, 2));
    };
    return logic.all({has_protocol, on_side(ports.side, at(0), at(2))});
}

FormulaId Meaning::is_among(const std::vector<Range>& ranges, const Field& field) {
    if (const std::optional<uint32_t> set = parsed.sets.find(&ranges))
        return logic.all({field.is_there, logic.member(*set, field.value)});
    FormulaId found = Logic::never;
    for (const auto& [low, high] : ranges)
        found = logic.any({found, low == high ? logic.equal(field.value, low)
                                              : logic.all({logic.compare(Condition::ge, field.value, low),
                                                           logic.compare(Condition::le, field.value, high)})});
    return logic.all({field.is_there, found});
}

FormulaId Meaning::on_side(Side side, FormulaId at_source, FormulaId at_destination) {
    if (side == Side::either) return logic.any({at_source, at_destination});
    if (side == Side::both) return logic.all({at_source, at_destination});
    return side == Side::source ? at_source : at_destination;
}

FormulaId Meaning::mean(const Tag&, const Clause& clause) {
    refuse(clause, fmt::format("no VLAN support for {}", describe_link_type(source.link.type)), use_the_interface);
}

FormulaId Meaning::mean(const NetworkProtocol& network, const Clause& clause) {
    return headers(clause.layer).has_type(network.ether_type);
}

FormulaId Meaning::mean(const IpProtocol& protocol, const Clause& clause) {
    const Headers in = headers(clause.layer);
    if (protocol.number > UINT8_MAX) return Logic::never;
    const FormulaId is_last = in.has_protocol(protocol.number, protocol.ether_type);
    if (protocol.ether_type == ETH_P_IP || !is_extension(protocol.number)) return is_last;
    const TermId passed = logic.compute(AluOp::bit_and, in[Variable::extensions], extension_bit(protocol.number));
    return logic.any({is_last, logic.all({in.has_type(ETH_P_IPV6), logic.compare(Condition::ne, passed, 0)})});
}

FormulaId Meaning::mean(const OuterType& type, const Clause& clause) {
    if (!source.header() || parsed.tree.layers[clause.layer].has_own_link)
        return mean(Foreign{.reads_wire = true}, clause);
    look_at_tags(clause);
    const Field field = wire_field(logic.constant(source.header()->type_offset), 2, logic, source);
    return logic.all({field.is_there, logic.equal(field.value, type.ether_type)});
}

FormulaId Meaning::mean(const Heading& heading, const Clause& clause) {
    if (source.hook == &socket_hook)
        return logic.compare(heading.outbound ? Condition::eq : Condition::ne, logic.datum(Datum::packet_type),
                             PACKET_OUTGOING);
    if (source.is_live() && !source.is_cooked())
        refuse(clause, "only a capture socket in the kernel can test inbound and outbound",
               source.is_kernel() ? "leave it out, and choose the direction by the hook" : "use -Q in or -Q out");
    return mean(Foreign{}, clause);
}

FormulaId Meaning::mean(const InterfaceIndex& interface, const Clause& clause) {
    if (source.is_kernel()) return logic.equal(logic.datum(Datum::interface), interface.index);
    if (source.interface > 0U) return logic.equal(logic.constant(*source.interface), interface.index);
    if (source.interface && source.link.type != DLT_LINUX_SLL2)
        refuse(clause, "on this link only the kernel can test ifindex", "use -y LINUX_SLL2");
    return mean(Foreign{}, clause);
}

bool Meaning::reads_natively(const Relation& relation, uint32_t layer) const {
    const bool starts_frame =
        (source.link.type == DLT_EN10MB || source.is_cooked()) && !parsed.tree.layers[layer].has_own_link;
    return starts_frame || !relation.contains(is_link_field);
}

FormulaId Meaning::mean(const Relation& relation, const Clause& clause) {
    if (!source.hook->starts_at_link_header && relation.contains(is_link_field))
        refuse(clause, fmt::format("at the {} hook a packet has no link header", source.hook->name), "use xdp or tc");
    const bool needs_headers = relation.contains([](auto& part) { return part.header && !is_link_field(part); });
    if (!reads_natively(relation, clause.layer)) return mean(Foreign{.reads_wire = !needs_headers}, clause);
    if (source.is_cooked() && relation.contains([](auto& part) { return part.header && part.header->text == "ether"; }))
        doubt(clause, "this link has a cooked header in place of the Ethernet one",
              "capture on the interface itself, or write link[...] to read the cooked header");
    sees_tags |= relation.contains([&](const Arithmetic& part) {
        const auto is_before_tags = [&](const Arithmetic& offset) {
            return offset.kind == Arithmetic::Kind::number && offset.number <= 2 * ETH_ALEN - part.number;
        };
        return part.kind == Arithmetic::Kind::length || (is_link_field(part) && !is_before_tags(part.operands[0]));
    });

    FormulaId holds = Logic::never;
    for (const Reading& reading :
         readings_of(relation, logic, needs_headers ? headers(clause.layer) : Headers(logic, 0), source))
        holds = logic.any({holds, logic.all({reading.applies, reading.is_there,
                                             logic.compare(relation.condition, reading.left, reading.right)})});
    return holds;
}

FormulaId Meaning::mean(const Foreign& foreign, const Clause& clause) {
    const bool reads_wire = foreign.reads_wire && !parsed.tree.layers[clause.layer].has_own_link;
    const uint32_t number =
        routines.add(clause.layer, clause.words, reads_wire ? View::as_captured : View::without_tags);
    sees_tags |= reads_wire || counts_tags(routines[number].filter);
    return logic.routine(number);
}

void Meaning::look_at_tags(const Clause& clause) {
    sees_tags = true;
    if (source.link.type == DLT_LINUX_SLL2 && !source.is_kernel())
        doubt(clause, "libpcap leaves a frame's outer VLAN tag out of LINUX_SLL2",
              "capture on the interface itself, or with the link type LINUX_SLL");
}

/// A live capture can be made another way. A file is as it is, and may hold what the user wants.
void Meaning::doubt(const Clause& clause, std::string_view cause, std::string_view remedy) {
    if (source.is_live()) refuse(clause, cause, remedy);
    if (std::string warning = fmt::format("{}; {}", cause, remedy); std::ranges::count(warnings, warning) == 0)
        warnings.push_back(std::move(warning));
}

void Meaning::refuse(const Clause& clause, std::string_view cause, std::string_view remedy) const {
    throw Mistake(parsed.text, clause.text, cause, remedy);
}

}  // namespace weir::filter
