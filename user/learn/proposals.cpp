#include "user/learn/proposals.hpp"

#include <algorithm>
#include <cmath>

namespace weir::learn {
namespace {

/// Keeps the best of the tests that it is offered.
class Contest {
public:
    Contest(Stakes all, double least_kept) : all_(all), least_kept_(least_kept), purity_(purity_of(all)) {}

    /// The merit is FOIL's information gain (Quinlan, 1990), for the test's price.
    void offer(const Test& test, Stakes kept) {
        constexpr double price_of_any_test = 10;
        if (kept.wanted <= 0 || kept.wanted < least_kept_ * all_.wanted) return;
        if (kept.wanted * -purity_ <= merit_ * price_of_any_test) return;  // It could not win even if it were pure.
        kept.wanted = std::min(kept.wanted, all_.wanted);
        const double merit = kept.wanted * (purity_of(kept) - purity_) / (price_of_any_test + test.price());
        // Rounding must not overturn the order of the fields.
        if (merit <= merit_ * (1 + 1e-9)) return;
        merit_ = merit;
        winner_ = test;
    }

    const Stakes& all() const { return all_; }
    const std::optional<Test>& winner() const { return winner_; }

private:
    static double purity_of(Stakes stakes) { return -std::log2(1 + std::max(stakes.unwanted, 0.0) / stakes.wanted); }

    Stakes all_;
    double least_kept_;
    double purity_;
    double merit_ = 1e-6;
    std::optional<Test> winner_;
};

/// Offers one field's tests. For a field that is in two places, the stakes that it gives them are only estimates.
class Proposer {
public:
    Proposer(const Field& field, std::vector<Bucket> buckets, Contest& contest)
        : field_(field), buckets_(std::move(buckets)), contest_(contest), before_(1) {
        before_.reserve(buckets_.size() + 1);
        for (const Bucket& bucket : buckets_) before_.push_back(before_.back() + bucket.stakes);
    }

    void run() {
        if (buckets_.empty()) return;
        if (field_.form == Field::Form::address) return offer_prefixes(0, buckets_.size());
        for (const auto& [value, stakes] : buckets_) offer_both_ways({&field_, value}, stakes);
        if (!field_.has_ranges() || field_.places() > 1) return;
        const double odds = contest_.all().wanted / contest_.all().unwanted;
        for (const double strictness : {1e-9, 0.1, 1.0}) offer_range(strictness * odds);
    }

private:
    Stakes between(size_t first, size_t end) const { return before_[end] - before_[first]; }

    void offer_both_ways(Test test, Stakes inside) {
        contest_.offer(test, inside);
        if (field_.form == Field::Form::bit) return;
        test.negated = true;
        contest_.offer(test, (field_.is_primitive() ? contest_.all() : before_.back()) - inside);
    }

    /// Goes down the tree of prefixes, as far as they hold both kinds of packet.
    void offer_prefixes(size_t first, size_t end) {
        constexpr int shortest = 4;
        constexpr double nothing = 1e-6;
        const Test prefix = Test::prefix_over(field_, buckets_[first].value, buckets_[end - 1].value);
        const Stakes inside = between(first, end);
        if (prefix.prefix_length() >= shortest) {
            offer_both_ways(prefix, inside);
            if (prefix.is_exact() || inside.wanted < nothing || inside.unwanted < nothing) return;
        }
        const Value middle = prefix.low + (prefix.high - prefix.low) / 2;
        const size_t split = std::ranges::upper_bound(buckets_.begin() + ptrdiff_t(first),
                                                      buckets_.begin() + ptrdiff_t(end), middle, {}, &Bucket::value) -
                             buckets_.begin();
        offer_prefixes(first, split);
        offer_prefixes(split, end);
    }

    /// The run of buckets with the largest sum, where what is unwanted counts against it at `rate`.
    void offer_range(double rate) {
        size_t start = 0, first = 0, end = 0;
        double sum = 0, most = 0;
        for (size_t i = 0; i < buckets_.size(); ++i) {
            if (sum <= 0) {
                sum = 0;
                start = i;
            }
            sum += buckets_[i].stakes.wanted - rate * buckets_[i].stakes.unwanted;
            if (sum <= most) continue;
            most = sum;
            first = start;
            end = i + 1;
        }
        if (end == 0 || !may_be_range(field_, std::span(buckets_).subspan(first, end - first))) return;
        Test range{&field_, buckets_[first].value, buckets_[end - 1].value};
        if (field_.is_quantity() && first == 0) range.low = 0;
        if (field_.is_quantity() && end == buckets_.size()) range.high = field_.largest();
        if (range.low != 0 || range.high != field_.largest()) contest_.offer(range, between(first, end));
    }

    const Field& field_;
    std::vector<Bucket> buckets_;
    Contest& contest_;
    std::vector<Stakes> before_;  ///< Each bucket, and last the end.
};

}  // namespace

std::optional<Test> best_test(Lesson& lesson, const Fields& fields, const RowSet& rows, double least_kept) {
    const Stakes all = lesson.stakes_of(rows);
    Contest overall(all, least_kept);
    for (const Field* field : fields) {
        Contest heat(all, least_kept);
        Proposer(*field, lesson.buckets(*field, rows), heat).run();
        if (const auto& test = heat.winner())
            overall.offer(*test, lesson.stakes_of(rows & lesson.sample.passing(*test)));
    }
    return overall.winner();
}

}  // namespace weir::learn
