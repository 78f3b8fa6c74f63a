#include "user/learn/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weir::learn {
namespace {

constexpr size_t member_rows = 4000, peer_rows = 1000;

/// The members come first.
Indices jury_rows(const Indices& members, const Indices& peers, const Indices& examples) {
    Indices rows;
    std::ranges::set_union(spread_over(members, member_rows), spread_over(examples, member_rows / 100),
                           std::back_inserter(rows));
    std::ranges::copy(spread_over(peers, peer_rows), std::back_inserter(rows));
    return rows;
}

/// The total variation distance between two histograms, and how much of it chance would give.
struct Distance {
    double total = 0;
    double chance = 0;

    bool is_sharp() const { return total >= 0.8 && total - chance >= 0.35; }
    double beyond_chance() const { return std::max(total - chance, 0.0); }
};

/// Empty unless most of each group has the field. A later fragment has no ports, but is no stranger for that.
std::optional<Distance> distance_between(std::span<const uint16_t> one, std::span<const uint16_t> other) {
    const double first = std::accumulate(one.begin(), one.end() - 1, 0);
    const double second = std::accumulate(other.begin(), other.end() - 1, 0);
    if (first <= one.back() || second <= other.back()) return std::nullopt;
    constexpr double half_mean_deviation = 0.4;  // Of the standard normal distribution.
    Distance distance;
    for (size_t bin = 0; bin + 1 < one.size(); ++bin) {
        const double share = (one[bin] + other[bin]) / (first + second);
        distance.total += std::abs(one[bin] / first - other[bin] / second) / 2;
        distance.chance += half_mean_deviation * std::sqrt(share * (1 - share) * (1 / first + 1 / second));
    }
    return distance;
}

/// As the lengths of a frame and of its IP packet do, or `host` and `dst host`.
bool says_the_same(const Field& one, const Field& other) {
    const auto is_size = [](const Field& field) {
        return field.is_quantity() && field.aspect == Field::Aspect::content;
    };
    const bool is_a_side_of_it = other.side == Field::Side::either && one.form == other.form;
    return &one == &other || is_a_side_of_it || (one.topic == "flags" && other.topic == "flags") ||
           (is_size(one) && is_size(other));
}

/// The share of `inner` that lies between the first and the last of `outer`, leaving out a few strays.
double share_within(const RowSet& outer, const RowSet& inner) {
    std::vector<size_t> rows;
    outer.for_each([&](size_t row) { rows.push_back(row); });
    const size_t strays = rows.size() / 50, first = rows[strays], last = rows[rows.size() - 1 - strays];
    double within = 0;
    inner.for_each([&](size_t row) { within += row > first && row < last; });
    return within / static_cast<double>(inner.size());
}

}  // namespace

Jury::Jury(const Packets& packets, const Fields& fields, const Indices& members, const Indices& peers,
           const Indices& examples)
    : sample_(packets, jury_rows(members, peers, examples)),
      members_(sample_.rows(0, sample_.size() - std::min(peers.size(), peer_rows))),
      packet_count_(packets.size()),
      packets_a_row_(static_cast<double>(members.size()) / static_cast<double>(members_.size())) {
    outsiders_.fill(static_cast<double>(packet_count_) / periods);
    for (const uint32_t member : members) --outsiders_[period_of(member)];
    for (const Field* field : fields)
        if (field->side != Field::Side::either) add_witness(*field);
}

/// Bins hold about as many rows each. A frequent value has one to itself, and none spans a wide gap.
void Jury::add_witness(const Field& field) {
    constexpr size_t even_bins = 48, gaps = 16;
    static_assert(2 * (even_bins + 1) + gaps + 2 < max_bins);
    const Sample::Column& column = sample_.column(field);
    if (column.empty() || column.front().value == column.back().value) return;
    Witness witness{&field, std::vector<uint8_t>(sample_.size(), max_bins - 1)};
    const size_t full = column.size() / even_bins + 1;
    const Value wide = (column.back().value - column.front().value) / gaps;
    size_t bin = 0, filled = 0;
    for (size_t first = 0, end = 0; first < column.size(); first = end) {
        while (end < column.size() && column[end].value == column[first].value) ++end;
        if (filled > 0 &&
            (filled >= full || end - first >= full || column[first].value - column[first - 1].value > wide)) {
            ++bin;
            filled = 0;
        }
        filled += end - first;
        for (size_t i = first; i < end; ++i) witness.bins[column[i].row] = bin;
    }
    for (size_t row = 0; row < sample_.size(); ++row)
        ++(members_.has(row) ? witness.members : witness.peers)[witness.bins[row]];
    witnesses_.push_back(std::move(witness));
}

Evidence Jury::hear(const Test& trait) {
    constexpr size_t aspects = static_cast<size_t>(Field::Aspect::content) + 1;
    const Field& tested = *trait.field;
    const RowSet inside = members_ & sample_.passing(trait), outside = members_ - inside;
    Evidence evidence{.kept = inside.size(), .turned_away = outside.size()};
    if (evidence.kept == 0 || evidence.turned_away == 0) return evidence;
    std::vector<uint32_t> fewer;
    (evidence.kept < evidence.turned_away ? inside : outside).for_each([&](size_t row) { fewer.push_back(row); });

    std::array<double, aspects> sharpest{};
    std::array<bool, aspects> is_sharp{};
    bool sides_with_peers = tested.is_quantity() && is_nearer_to_peers(tested, inside, outside),
         sides_with_kept = false;
    for (const auto& [field, bins, all, of_peers] : witnesses_) {
        Histogram in{}, out{};
        for (const uint32_t row : fewer) ++in[bins[row]];
        std::ranges::transform(all, in, out.begin(), std::minus{});
        if (evidence.kept >= evidence.turned_away) std::swap(in, out);
        const std::optional<Distance> apart = distance_between(in, out);
        if (!apart) continue;
        const auto aspect = static_cast<size_t>(field->aspect);
        sharpest[aspect] = std::max(sharpest[aspect], apart->beyond_chance());
        if (!says_the_same(*field, tested) && apart->is_sharp()) {
            evidence.differs = true;
            evidence.differs_in_content |= field->aspect == Field::Aspect::content;
            is_sharp[aspect] = field->aspect != tested.aspect;
        }
        // A host has its own partners, so those say nothing of whether its traffic is ordinary.
        const std::optional<Distance> from_peers = distance_between(out, of_peers);
        if (!from_peers || (field != &tested && (field->is_endpoint() || field->aspect == Field::Aspect::sender)))
            continue;
        constexpr double clearly = 0.4;
        sides_with_kept |= from_peers->beyond_chance() > apart->total + clearly;
        sides_with_peers |=
            apart->is_sharp() && from_peers->total < clearly && distance_between(in, of_peers)->is_sharp();
    }
    evidence.witnesses = static_cast<int>(std::ranges::count(is_sharp, true));
    evidence.contrast = std::accumulate(sharpest.begin(), sharpest.end(), 0.0);
    constexpr size_t enough_peers = 20;
    const RowSet peers = sample_.rows(members_.size(), sample_.size());
    if (peers.size() >= enough_peers) {
        // Any small part of ordinary traffic is unlike the rest. An incident's trait is far commoner here than there.
        constexpr size_t far = 4;
        const bool is_commoner =
            far * (peers & sample_.passing(trait)).size() * members_.size() < evidence.kept * peers.size();
        evidence.is_kin = sides_with_kept;
        evidence.is_ordinary = is_commoner && sides_with_peers && !sides_with_kept;
    }
    evidence.timing = timing_of(inside, outside);
    return evidence;
}

/// Sizes can be alike without being equal: 70 bytes is like 90, and neither is like 1,400.
bool Jury::is_nearer_to_peers(const Field& size, const RowSet& kept, const RowSet& turned_away) {
    const auto median = [&](const RowSet& rows) {
        std::vector<double> values;
        for (const auto& [value, row] : sample_.column(size))
            if (rows.has(row)) values.push_back(static_cast<double>(value));
        return values.empty() ? NAN : std::log2(values[values.size() / 2] + 1);
    };
    const double others = median(turned_away), from_kept = std::abs(others - median(kept));
    return size.aspect == Field::Aspect::content && from_kept >= 1 &&
           std::abs(others - median(sample_.rows(members_.size(), sample_.size()))) < from_kept / 3;
}

/// Finds the periods in which the kept packets are far rarer than the rest of the capture would have them.
Timing Jury::timing_of(const RowSet& kept, const RowSet& turned_away) const {
    struct Counts {
        double kept = 0, turned_away = 0, others = 0;
        void add(const Counts& more) {
            *this = {kept + more.kept, turned_away + more.turned_away, others + more.others};
        }
    };
    std::array<Counts, periods> counts{};
    kept.for_each([&](size_t row) { ++counts[period_of(sample_.packet(row))].kept; });
    turned_away.for_each([&](size_t row) { ++counts[period_of(sample_.packet(row))].turned_away; });
    Counts all, quiet, stretch;
    for (size_t i = 0; i < periods; ++i) {
        counts[i].others = std::max(outsiders_[i], 0.0) + counts[i].turned_away * packets_a_row_;
        all.add(counts[i]);
    }
    constexpr double enough_kept = 16, rare = 0.25, least_quiet = 0.1, enough_turned_away = 4;
    for (const Counts& period : counts) {
        stretch.add(period);
        const double expected = all.kept * stretch.others / all.others;
        if (expected < enough_kept) continue;
        if (stretch.kept < rare * expected) quiet.add(stretch);
        stretch = {};
    }
    const double quiet_share = quiet.others / all.others, expected = all.turned_away * quiet_share;
    if (quiet_share < least_quiet || expected < enough_turned_away) return Timing::unknown;
    if (quiet.turned_away < 0.6 * expected) return Timing::together;
    // Packets that come only while the kept ones do not may be the incident's next stage, such as the rest of a scan.
    const bool overlaps =
        share_within(kept, turned_away) >= rare * (1 - quiet_share) && share_within(turned_away, kept) >= 0.5;
    return overlaps ? Timing::apart : Timing::unknown;
}

}  // namespace weir::learn
