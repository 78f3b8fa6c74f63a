#include "user/learn/sample.hpp"

#include <algorithm>

namespace weir::learn {

RowSet Sample::rows(size_t first, size_t end) const {
    RowSet set(size());
    for (size_t row = first; row < end; ++row) set.add(row);
    return set;
}

const Sample::Column& Sample::column(const Field& field) {
    const auto [place, is_new] = columns_.try_emplace(&field);
    Column& entries = place->second;
    if (!is_new) return entries;
    for (uint32_t row = 0; row < size(); ++row) {
        const Head& head = packets_[rows_[row]];
        const std::optional<Value> first = field.read(head);
        if (first) entries.push_back({*first, row});
        if (field.places() == 1) continue;
        if (const auto second = field.read(head, 1); second && second != first) entries.push_back({*second, row});
    }
    std::ranges::sort(entries, {}, &Entry::value);
    return entries;
}

const RowSet& Sample::passing(const Test& test) {
    if (const auto known = answers_.find(test); known != answers_.end()) return known->second;
    RowSet inside(size()), present(size());
    for (const auto& [value, row] : column(*test.field)) {
        present.add(row);
        if (value >= test.low && value <= test.high) inside.add(row);
    }
    if (test.negated) inside = (test.field->is_primitive() ? rows(0, size()) : present) - inside;
    return answers_.emplace(test, std::move(inside)).first->second;
}

RowSet Sample::passing(const Rule& rule) {
    RowSet set = rule.empty() ? rows(0, size()) : passing(rule.front());
    for (const Test& test : rule) set = set & passing(test);
    return set;
}

RowSet Sample::passing(const Rules& rules) {
    RowSet set(size());
    for (const Rule& rule : rules) set = set | passing(rule);
    return set;
}

}  // namespace weir::learn
