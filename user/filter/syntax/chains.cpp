#include "user/filter/syntax/chains.hpp"

#include <map>
#include <tuple>

#include "user/filter/literal.hpp"

namespace weir::filter {
namespace {

/// Terms are alike if these are: the form, the layer, the protocol and the side.
using Likeness = std::tuple<size_t, uint32_t, uint32_t, Side>;

std::optional<Likeness> likeness_of(const Clause& term) {
    const auto like = [&](uint32_t protocol, Side side) -> std::optional<Likeness> {
        if (side == Side::both) return std::nullopt;  // Each end might be a different one of the values.
        return Likeness{term.form.index(), term.layer, protocol, side};
    };
    if (const auto* addresses = std::get_if<Addresses>(&term.form)) return like(addresses->ether_type, addresses->side);
    if (const auto* ports = std::get_if<Ports>(&term.form)) return like(ports->protocol, ports->side);
    const auto* tag = std::get_if<Tag>(&term.form);
    return tag && !tag->values.empty() ? like(0, Side::either) : std::nullopt;
}

/// What `operand` adds to a chain of that kind, or null.
Clause* term_in(Clause& operand, Group::Kind chain) {
    if (chain == Group::Kind::any) return &operand;
    auto* const group = std::get_if<Group>(&operand.form);
    return group && group->kind == Group::Kind::negation ? &group->operands.front() : nullptr;
}

void absorb(Clause& first, const Clause& later) {
    first.merged += 1 + later.merged;
    if (first.words.empty() || later.words.empty() || first.merged >= max_connectives)
        first.words.clear();
    else
        first.words += "or " + later.words;
    std::visit(
        [&]<class Form>(Form& form) {
            if constexpr (requires { form.values; }) {
                const auto& more = std::get<Form>(later.form).values;
                form.values.insert(form.values.end(), more.begin(), more.end());
            }
        },
        first.form);
}

}  // namespace

size_t merge_chains(Clause& clause) {
    auto* const group = std::get_if<Group>(&clause.form);
    if (!group) return 1;
    std::vector<Clause> kept;
    std::map<Likeness, size_t> firsts;
    size_t tests = 0;
    for (Clause& operand : group->operands) {
        const size_t own_tests = merge_chains(operand);
        if (operand.divides) firsts.clear();
        const Clause* const term = term_in(operand, group->kind);
        if (const std::optional<Likeness> likeness = term ? likeness_of(*term) : std::nullopt) {
            if (const auto [first, is_new] = firsts.emplace(*likeness, kept.size()); !is_new) {
                absorb(*term_in(kept[first->second], group->kind), *term);
                continue;
            }
        }
        kept.push_back(std::move(operand));
        tests += own_tests;
    }
    if (kept.size() == 1 && group->kind != Group::Kind::negation)
        clause = std::move(kept.front());
    else
        group->operands = std::move(kept);
    return tests;
}

}  // namespace weir::filter
