// Outside the departures, arithmetic means what libpcap's code does, with its oddities: a field on the right of an
// operator is read whatever the packet's protocol, offsets wrap, and a division by zero rejects the packet.

#include "user/filter/logic/comparisons.hpp"

#include <linux/if_ether.h>

#include "user/filter/protocols.hpp"

namespace weir::filter {
namespace {

bool works_over_both(const Keyword& header) { return header.number == tcp_protocol || header.number == udp_protocol; }

/// Where a field at `base + index` starts. That may wrap round to before `base`, but not to before `floor`.
Field start_of(TermId base, TermId index, TermId floor, Logic& logic) {
    const TermId start = logic.compute(AluOp::add, index, base);
    if (logic[index].largest <= max_packet_size) return {Logic::always, start};
    const auto is_in_reach = [&](TermId offset) { return logic.compare(Condition::le, offset, max_packet_size); };
    // The mask changes nothing that is in reach. It shows the verifier that the offset is not negative.
    return {logic.all({is_in_reach(base), is_in_reach(logic.compute(AluOp::sub, start, floor))}),
            logic.compute(AluOp::bit_and, start, 2 * nowhere - 1)};
}

class RelationReader {
public:
    RelationReader(const Relation& relation, Logic& logic, const Headers& headers, const Source& source)
        : relation_(relation), logic_(logic), headers_(headers), source_(source) {
        for (const Arithmetic& side : relation.sides) require_leftmost(side);
    }

    std::vector<Reading> run() {
        FormulaId required = Logic::always;
        for (const Keyword* header : required_) required = logic_.all({required, is_carried(*header)});

        // A transport field that is not required is where IPv4 would put it, unless IPv6 does carry that protocol.
        std::vector<Reading> readings;
        std::vector<const Keyword*> over_ip6;
        relation_.contains([&](const Arithmetic& part) {
            const Keyword* const header = part.header;
            if (header && works_over_both(*header) && !is_required(*header) &&
                std::ranges::count(over_ip6, header) == 0)
                over_ip6.push_back(header);
            return false;
        });
        for (const Keyword* header : over_ip6) {
            const FormulaId is_over_ip6 = headers_.has_protocol(header->number, ETH_P_IPV6);
            required_.push_back(header);
            readings.push_back(read(logic_.all({required, is_over_ip6})));
            required_.pop_back();
            required = logic_.all({required, logic_.negate(is_over_ip6)});
        }
        readings.push_back(read(required));
        return readings;
    }

private:
    void require_leftmost(const Arithmetic& part) {
        if (!part.operands.empty()) require_leftmost(part.operands[0]);
        if (part.header && !is_required(*part.header)) required_.push_back(part.header);
    }

    bool is_required(const Keyword& header) const { return std::ranges::count(required_, &header) != 0; }

    FormulaId is_carried(const Keyword& header) const {
        if (header.role == Keyword::Role::link) return Logic::always;
        if (header.role == Keyword::Role::network) return headers_.has_type(header.ether_type);
        if (works_over_both(header)) return headers_.has_protocol(header.number);
        return headers_.has_protocol(header.number, header.ether_type != 0 ? header.ether_type : ETH_P_IP);
    }

    Reading read(FormulaId applies) {
        // In a later fragment the relation does not apply, even if a division by zero comes before the field.
        for (const Keyword* header : required_)
            if (header->role == Keyword::Role::transport && relation_.contains(may_divide_by_zero))
                applies = logic_.all({applies, logic_.compare(Condition::ne, headers_[Variable::transport], nowhere)});
        is_there_ = Logic::always;
        const TermId left = term(relation_.sides[0]), right = term(relation_.sides[1]);
        return {applies, is_there_, left, right};
    }

    TermId term(const Arithmetic& part) {
        if (part.kind == Arithmetic::Kind::number) return logic_.constant(part.number);
        if (part.kind == Arithmetic::Kind::length) return logic_.datum(Datum::length);
        const TermId first = term(part.operands[0]);
        if (part.header) return use(header_field(*part.header, first, part.number));
        const TermId second = term(part.operands[1]);
        if (may_divide_by_zero(part))
            is_there_ = logic_.all({is_there_, logic_.any({logic_.compare(Condition::ne, second, 0), Logic::abandon})});
        return logic_.compute(part.op, first, second);
    }

    Field header_field(const Keyword& header, TermId index, uint8_t size) {
        if (header.role == Keyword::Role::link) return wire_field(index, size, logic_, source_);
        const TermId base = start_of_header(header);
        if (const auto offset = logic_.constant_in(index); offset && *offset <= max_packet_size)
            return headers_.field(base, *offset, size);
        const TermId floor = header.ether_type == ETH_P_IPV6 ? base : headers_[Variable::network];
        return headers_.field(use(start_of(base, index, floor, logic_)), 0, size);
    }

    TermId start_of_header(const Keyword& header) {
        const TermId network = headers_[Variable::network];
        if (header.role == Keyword::Role::network) return network;
        if (is_required(header)) return headers_[Variable::transport];
        constexpr uint32_t ip6_header_size = 40;
        if (header.ether_type == ETH_P_IPV6) return logic_.compute(AluOp::add, network, ip6_header_size);
        const TermId words = logic_.compute(AluOp::bit_and, use(headers_.field(network, 0, 1)), 0xf);
        return logic_.compute(AluOp::add, logic_.compute(AluOp::lsh, words, 2), network);
    }

    TermId use(const Field& field) {
        is_there_ = logic_.all({is_there_, field.is_there});
        return field.value;
    }

    const Relation& relation_;
    Logic& logic_;
    const Headers& headers_;
    const Source& source_;
    std::vector<const Keyword*> required_;
    FormulaId is_there_ = Logic::always;
};

}  // namespace

std::vector<Reading> readings_of(const Relation& relation, Logic& logic, const Headers& headers, const Source& source) {
    return RelationReader(relation, logic, headers, source).run();
}

Field wire_field(TermId offset, uint8_t size, Logic& logic, const Source& source) {
    const TermId zero = logic.constant(0);
    const auto [is_in_reach, start] = start_of(zero, offset, zero, logic);
    const std::optional<uint32_t> fixed = logic.constant_in(start);
    const TermId base = fixed ? zero : start;
    const Datum reach = source.is_kernel() ? Datum::wire_captured : Datum::captured;
    return {logic.all({is_in_reach, Headers(logic, 0).has_bytes(base, fixed.value_or(0) + size, reach)}),
            logic.load(base, fixed.value_or(0), size, Term::Kind::wire_load)};
}

}  // namespace weir::filter
