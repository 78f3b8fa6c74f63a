#include "user/learn/learn.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "user/filter/expression.hpp"
#include "user/learn/separate.hpp"
#include "vm/base/error.hpp"

namespace weir::learn {
namespace {

constexpr size_t shown_mistakes = 5, shown_doubts = 3;

Count count_of(const auto& indices, const Marks& selected, bool are_wanted, uint32_t first = 0) {
    Count count;
    for (const uint32_t i : indices) {
        ++count.packets;
        count.selected += selected[i];
        if (bool(selected[i]) != are_wanted && count.mistakes.size() < shown_mistakes)
            count.mistakes.push_back(i - first);
    }
    return count;
}

Learnt learnt_from(const Separation& separation) {
    Learnt learnt{.expression = separation.rules.empty() ? "" : to_text(separation.rules)};
    if (!separation.rules.empty())
        learnt.sees_tags = Expression(learnt.expression).for_hook(xdp_hook, {1, 0, 0}).sees_tags;
    learnt.all.packets = separation.selected.size();
    learnt.all.selected = std::ranges::count(separation.selected, 1);
    return learnt;
}

/// The bits that it takes to say which packets are the wanted ones.
double bits_of_labels(double wanted, double unwanted) {
    return (std::lgamma(wanted + unwanted + 1) - std::lgamma(wanted + 1) - std::lgamma(unwanted + 1)) / std::log(2);
}

/// A doubt is about the guess, and is kept only as far as it holds for the expression too.
std::vector<Doubt> lasting(std::vector<Doubt> doubts, const Marks& selected) {
    for (Doubt& doubt : doubts)
        std::erase_if(doubt.packets, [&](uint32_t i) { return bool(selected[i]) != doubt.are_included; });
    std::erase_if(doubts, [](const Doubt& doubt) { return doubt.packets.empty(); });
    std::ranges::stable_sort(doubts, std::greater{}, [](const Doubt& doubt) { return doubt.packets.size(); });
    doubts.resize(std::min(doubts.size(), shown_doubts));
    return doubts;
}

}  // namespace

Learnt learn_from_labels(const Packets& packets, uint32_t wanted_count, const Options& options) {
    Marks labels(packets.size());
    std::fill_n(labels.begin(), wanted_count, 1);
    const Separation separation = separate(packets, labels, {}, options.ignored);
    Learnt learnt = learnt_from(separation);
    const Count& wanted = learnt.wanted = count_of(std::views::iota(0U, wanted_count), separation.selected, true);
    const Count& unwanted = learnt.unwanted =
        count_of(std::views::iota(wanted_count, packets.size()), separation.selected, false, wanted_count);
    const auto is_slight = [&](uint64_t part, uint64_t whole) {
        return static_cast<double>(part) <= options.tolerance * static_cast<double>(whole);
    };
    learnt.tells_apart = wanted.selected > 0 && is_slight(wanted.packets - wanted.selected, wanted.packets) &&
                         is_slight(unwanted.selected, std::min(learnt.all.selected, unwanted.packets));
    learnt.is_rote = price_of(separation.rules) >
                     bits_of_labels(static_cast<double>(wanted.packets), static_cast<double>(unwanted.packets));
    return learnt;
}

Learnt learn_from_examples(const Packets& packets, const Indices& like, const Indices& unlike, const Options& options) {
    if (like.empty()) throw Error("--like", "names no packet", "give a few numbers, as in 3,17,22");
    Indices vouched;
    std::ranges::merge(like, unlike, std::back_inserter(vouched));
    if (const auto twice = std::ranges::adjacent_find(vouched); twice != vouched.end())
        throw Error(fmt::format("packet {}", *twice + 1), "it is in both --like and --unlike", "leave it out of one");

    Incident incident = guess_incident(packets, like, unlike);
    const Separation separation = separate(packets, incident.members, vouched, options.ignored);
    Learnt learnt = learnt_from(separation);
    learnt.wanted = count_of(like, separation.selected, true);
    learnt.unwanted = count_of(unlike, separation.selected, false);
    const auto mistakes = static_cast<double>(like.size() - learnt.wanted.selected + learnt.unwanted.selected);
    learnt.tells_apart =
        learnt.wanted.selected > 0 && mistakes <= options.tolerance * static_cast<double>(vouched.size());
    learnt.doubts = lasting(std::move(incident.doubts), separation.selected);
    return learnt;
}

}  // namespace weir::learn
