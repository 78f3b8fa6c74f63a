// A few thousand packets, on which any number of tests can be tried quickly.
#pragma once

#include <map>

#include "user/learn/row_set.hpp"
#include "user/learn/rules.hpp"

namespace weir::learn {

class Sample {
public:
    struct Entry {
        Value value;
        uint32_t row;
    };
    /// In order of value. A row that lacks the field has no entry, and one that has it in two places may have two.
    using Column = std::vector<Entry>;

    /// Row i is packet `rows[i]`. It borrows the packets.
    Sample(const Packets& packets, Indices rows) : packets_(packets), rows_(std::move(rows)) {}

    size_t size() const { return rows_.size(); }
    uint32_t packet(size_t row) const { return rows_[row]; }
    /// From `first` up to `end`.
    RowSet rows(size_t first, size_t end) const;

    // Each is worked out when it is first needed.
    const Column& column(const Field& field);
    const RowSet& passing(const Test& test);

    RowSet passing(const Rule& rule);
    RowSet passing(const Rules& rules);

private:
    const Packets& packets_;
    Indices rows_;
    std::map<const Field*, Column> columns_;
    std::map<Test, RowSet> answers_;
};

}  // namespace weir::learn
