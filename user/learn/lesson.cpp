#include "user/learn/lesson.hpp"

#include <algorithm>

namespace weir::learn {

bool may_be_range(const Field& field, std::span<const Bucket> buckets) {
    constexpr int least_ports = 6;
    return field.is_quantity() ||
           (field.has_ranges() && std::ranges::count_if(buckets, &Bucket::has_wanted) >= least_ports);
}

Lesson::Lesson(Sample rows, std::vector<Stakes> stakes)
    : sample(std::move(rows)), wanted(sample.size()), unwanted(sample.size()), stakes_(std::move(stakes)) {
    for (size_t row = 0; row < stakes_.size(); ++row) (stakes_[row].wanted > 0 ? wanted : unwanted).add(row);
}

Stakes Lesson::stakes_of(const RowSet& rows) const {
    Stakes total;
    rows.for_each([&](size_t row) { total = total + stakes_[row]; });
    return total;
}

std::vector<Bucket> Lesson::buckets(const Field& field, const RowSet& rows) {
    std::vector<Bucket> found;
    for (const auto& [value, row] : sample.column(field)) {
        if (!rows.has(row)) continue;
        if (found.empty() || found.back().value != value) found.push_back({value, {}});
        found.back().stakes = found.back().stakes + stakes_[row];
    }
    return found;
}

double Lesson::mistakes_of(const Rules& rules) {
    const RowSet selected = sample.passing(rules);
    return stakes_of(wanted - selected).wanted + stakes_of(unwanted & selected).unwanted;
}

}  // namespace weir::learn
