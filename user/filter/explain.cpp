#include "user/filter/explain.hpp"

#include <fmt/format.h>

#include "user/filter/code/generate.hpp"
#include "user/filter/limits.hpp"
#include "user/filter/protocols.hpp"
#include "user/filter/syntax/addresses.hpp"
#include "user/filter/syntax/mistake.hpp"

namespace weir::filter {
namespace {

constexpr size_t max_explained_clauses = 200;

class Explainer {
public:
    Explainer(const Parsed& parsed, const Source& source, const Packet& packet)
        : meaning_(parsed, source), logic_(meaning_.logic), packet_(packet) {}

    std::string run() {
        const Clause& root = meaning_.parsed.tree.root;
        if (root.text.find_first_not_of(" \t\r\n") == root.text.npos) return "It matches, as there is no expression.\n";
        const uint32_t answer = verdict(meaning_.of(root));
        if (answer == too_deep)
            return fmt::format("It does not match, as it has more than {} VLAN tags or {} extension headers.\n",
                               max_tags, max_extension_headers);
        text_ = fmt::format("It {}. It has {}.\n", answer ? "matches" : "does not match", fmt::join(summary(), ", "));
        describe(root, 0);
        if (clauses_ > max_explained_clauses) text_ += fmt::format("and {} more\n", clauses_ - max_explained_clauses);
        return std::move(text_);
    }

private:
    static constexpr uint32_t too_deep = 2;

    void describe(const Clause& clause, size_t depth) {
        const auto* group = std::get_if<Group>(&clause.form);
        if (++clauses_ <= max_explained_clauses) {
            const uint32_t answer = verdict(meaning_.of(clause));
            text_ += fmt::format("{:<5} {:{}}{}{}\n",
                                 answer == too_deep ? "deep"
                                 : answer           ? "true"
                                                    : "false",
                                 "", 1 + 2 * depth, excerpt(clause.text), remark_on(clause));
        }
        if (group)
            for (const Clause& operand : group->operands) describe(operand, depth + 1);
    }

    std::string remark_on(const Clause& clause) {
        if (clause.merged > 0) return fmt::format("  (or any of the {} like it)", clause.merged);
        if (is_out_of_order(clause)) return "  (it does not have such tags in that order)";
        const auto* relation = std::get_if<Relation>(&clause.form);
        if (!relation || !meaning_.reads_natively(*relation, clause.layer)) return "";
        for (const Reading& reading : readings_of(*relation, logic_, {logic_, clause.layer}, meaning_.source)) {
            if (!holds(reading.applies)) continue;
            const FormulaId is_there = logic_.all({reading.applies, reading.is_there});
            if (const auto left = read({is_there, reading.left}))
                return fmt::format("  (the left side is {}, and the right is {})", *left,
                                   *read({is_there, reading.right}));
            return holds(logic_.negate(is_there)) ? "  (it reads bytes that the packet does not have)"
                                                  : "  (it divides by zero, which rejects the packet)";
        }
        return "  (the packet does not have that protocol)";
    }

    bool is_out_of_order(const Clause& clause) {
        const auto* group = std::get_if<Group>(&clause.form);
        const auto is_true = [&](const Clause& part) { return holds(meaning_.of(part)); };
        return clause.orders_tags && group && !is_true(clause) && std::ranges::all_of(group->operands, is_true);
    }

    std::vector<std::string> summary() {
        std::vector<std::string> parts{fmt::format("{} of its {} bytes", packet_.captured, packet_.length)};
        try {
            const Headers in = meaning_.headers(0);
            if (meaning_.source.may_have_tags())
                for (const auto& [exists, id] : meaning_.tags())
                    if (const auto number = read({logic_.all({exists, id.is_there}), id.value}))
                        parts.push_back(fmt::format("vlan {}", *number));
            describe_network(in, parts);
            describe_transport(in, parts);
        } catch (const Routines::Refused&) {
            parts.emplace_back("on a link without IP");
        }
        return parts;
    }

    void describe_network(const Headers& in, std::vector<std::string>& parts) {
        const std::optional<uint32_t> type = known(in[Variable::type]);
        if (type) parts.push_back(fmt::format("type {:#06x}", *type));
        for (const AddressPlace& place : address_places)
            if (place.ether_type == type)
                parts.push_back(fmt::format("{} > {}", address_at(in, place, place.source),
                                            address_at(in, place, place.destination)));
    }

    void describe_transport(const Headers& in, std::vector<std::string>& parts) {
        const std::optional<uint32_t> protocol = known(in[Variable::protocol]);
        if (!protocol) return;
        parts.push_back(fmt::format("protocol {}", *protocol));
        if (!has_ports(*protocol)) return;
        if (const auto ports = read(in.field(in[Variable::transport], 0, 4)))
            parts.push_back(fmt::format("port {} > {}", *ports >> 16, *ports & UINT16_MAX));
        else
            parts.emplace_back(holds(logic_.equal(in[Variable::transport], nowhere))
                                   ? "and no ports, as it is a later fragment or is cut short"
                                   : "and is cut short before its ports end");
    }

    std::string address_at(const Headers& in, const AddressPlace& place, uint32_t offset) {
        const bool is_ip6 = place.ether_type == ETH_P_IPV6;
        Prefix host{.length = static_cast<uint8_t>(is_ip6 ? 128 : 32), .is_ip6 = is_ip6};
        for (unsigned i = 0; i < host.word_count(); ++i) {
            const std::optional<uint32_t> word = read(in.field(in[Variable::network], offset + 4 * i, 4));
            if (!word) return "(cut off)";
            host.words[i] = *word;
        }
        return to_string(host);
    }

    std::optional<uint32_t> known(TermId variable) {
        return read({logic_.compare(Condition::ne, variable, unknown), variable});
    }

    std::optional<uint32_t> read(const Field& field) {
        return holds(field.is_there) ? std::optional(verdict(field.is_there, field.value)) : std::nullopt;
    }

    bool holds(FormulaId formula) { return verdict(formula) == 1; }

    uint32_t verdict(FormulaId formula, std::optional<TermId> value = std::nullopt) {
        return Engine(generate(meaning_, formula, {.too_deep = too_deep, .value = value}).program,
                      std::min(fastest_engine(), EngineKind::scalar))
            .run(packet_);
    }

    Meaning meaning_;
    Logic& logic_;
    const Packet& packet_;
    std::string text_;
    size_t clauses_ = 0;
};

}  // namespace

std::string explain(const Parsed& parsed, const Source& source, const Packet& packet) {
    return Explainer(parsed, source, packet).run();
}

}  // namespace weir::filter
