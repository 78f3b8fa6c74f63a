#include "user/agent/vote.hpp"

#include <algorithm>
#include <bit>

#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

using Number = Field::Number;
/// A set of ballots, as a bit for each.
using Voters = uint32_t;
/// What each ballot has for one key, if anything.
using Values = std::vector<std::optional<Bytes>>;

/// A set of flags has no near misses.
bool is_quantity(const Field& field) { return field.merge != Field::Merge::bits; }

bool is_well_formed(const Charter& charter, const State& state) try {
    for (const auto& [index, image] : state) {
        if (index >= charter.maps.size()) return false;
        entries_in(image, charter.maps[index]);
    }
    return true;
} catch (const Error&) {
    return false;
}

/// Calls `visit(key, values)` for each key that any image has, in order. A queue's values are matched by position.
void for_each_key(const MapTerms& terms, std::vector<Bytes> images, const auto& visit) {
    Values values(images.size());
    for (;;) {
        const uint8_t* key = nullptr;
        for (const Bytes image : images)
            if (!image.empty() && (!key || std::memcmp(image.data(), key, terms.key_size) < 0)) key = image.data();
        if (!key) return;
        for (size_t i = 0; i < images.size(); ++i) {
            values[i].reset();
            if (images[i].empty() || std::memcmp(images[i].data(), key, terms.key_size) != 0) continue;
            values[i] = images[i].subspan(terms.key_size, terms.value_size);
            images[i] = images[i].subspan(terms.entry_size());
        }
        visit(Bytes(key, terms.key_size), values);
    }
}

Number number_in(const std::optional<Bytes>& value, const Field& field) { return value ? field.read(*value) : 0; }

bool are_near(const Stage& stage, Number one, Number other) {
    const auto [low, high] = std::minmax(one, other);
    return high - low <= stage.slack || (high - low) * 1'000'000 <= std::max(high, -low) * stage.tolerance_ppm;
}

/// Whether they are the same in all but their quantities.
bool are_alike(const MapTerms& terms, Bytes one, Bytes other) {
    size_t from = 0;
    for (const Field& field : terms.numbers) {
        if (!is_quantity(field)) continue;
        if (!std::equal(one.begin() + from, one.begin() + field.offset, other.begin() + from)) return false;
        from = field.offset + field.size;
    }
    return std::ranges::equal(one.subspan(from), other.subspan(from));
}

bool images_agree(const MapTerms& terms, const Stage& stage, Bytes one, Bytes other) {
    const bool may_lack = stage.slack != 0 && terms.key_size != 0 && std::ranges::any_of(terms.numbers, is_quantity);
    bool result = true;
    for_each_key(terms, {one, other}, [&](Bytes, const Values& values) {
        result =
            result && (values[0] && values[1] ? are_alike(terms, *values[0], *values[1]) : may_lack) &&
            std::ranges::all_of(terms.numbers, [&](const Field& field) {
                return !is_quantity(field) || are_near(stage, number_in(values[0], field), number_in(values[1], field));
            });
    });
    return result;
}

bool states_agree(const Charter& charter, const Stage& stage, const State& one, const State& other) {
    return std::ranges::equal(one, other, [&](const auto& map, const auto& same) {
        return map == same ||
               (map.first == same.first && images_agree(charter.maps[map.first], stage, map.second, same.second));
    });
}

/// `chosen` and enough `candidates` to make `size` that all agree, or none. Nearness is not transitive, hence a search.
Voters find_quorum(const std::vector<Voters>& agreeing, int size, Voters candidates, Voters chosen = 0) {
    if (std::popcount(chosen) == size) return chosen;
    while (std::popcount(chosen | candidates) >= size) {
        const int next = std::countr_zero(candidates);
        candidates &= candidates - 1;
        if (const Voters found = find_quorum(agreeing, size, candidates & agreeing[next], chosen | 1U << next))
            return found;
    }
    return 0;
}

Number held_median(const Values& values, const Field& field, Voters quorum) {
    std::vector<Number> all, agreed;
    for (size_t i = 0; i < values.size(); ++i) {
        all.push_back(number_in(values[i], field));
        if (quorum >> i & 1) agreed.push_back(all.back());
    }
    const auto median = all.begin() + (all.size() - 1) / 2;
    std::nth_element(all.begin(), median, all.end());
    return std::clamp(*median, std::ranges::min(agreed), std::ranges::max(agreed));
}

MapImage median_image(const MapTerms& terms, const std::vector<Bytes>& images, Voters quorum) {
    MapImage median;
    for_each_key(terms, images, [&](Bytes key, const Values& values) {
        const auto common = std::ranges::find_if(values, [&](const auto& one) {
            const auto is_alike = [&](const auto& other) { return other && are_alike(terms, *one, *other); };
            return one && std::ranges::count_if(values, is_alike) >= std::popcount(quorum);
        });
        if (common == values.end()) return;
        for (const Bytes part : {key, **common}) median.insert(median.end(), part.begin(), part.end());
        for (const Field& field : terms.numbers)
            if (is_quantity(field))
                field.write(std::span(median).last(terms.value_size), held_median(values, field, quorum));
    });
    return median;
}

}  // namespace

bool agree(const Charter& charter, const Stage& stage, const State& one, const State& other) {
    return is_well_formed(charter, one) && is_well_formed(charter, other) && states_agree(charter, stage, one, other);
}

std::optional<State> count_votes(const Charter& charter, const Stage& stage, std::vector<const State*> ballots) {
    std::erase_if(ballots, [&](const State* ballot) { return !is_well_formed(charter, *ballot); });
    std::ranges::sort(ballots, [](const State* one, const State* other) { return *one < *other; });
    // That leaves room for each of the most replicas that a stage can have, and for a standby beside each.
    ballots.resize(std::min<size_t>(ballots.size(), std::numeric_limits<Voters>::digits));

    Voters everyone = 0;
    std::vector<Voters> agreeing(ballots.size());
    for (size_t one = 0; one < ballots.size(); ++one) {
        everyone |= 1U << one;
        for (size_t later = one + 1; later < ballots.size(); ++later)
            if (states_agree(charter, stage, *ballots[one], *ballots[later])) agreeing[one] |= 1U << later;
    }
    const Voters quorum = find_quorum(agreeing, static_cast<int>(stage.quorum()), everyone);
    if (quorum == 0) return std::nullopt;

    State agreed;
    for (const auto& [index, ignored] : *ballots[std::countr_zero(quorum)]) {
        std::vector<Bytes> images;
        for (const State* ballot : ballots) images.push_back(ballot->contains(index) ? ballot->at(index) : Bytes{});
        agreed[index] = median_image(charter.maps[index], images, quorum);
    }
    return agreed;
}

}  // namespace weir::agent
