// A labelled sample, and what it costs to be wrong about it.
#pragma once

#include "user/learn/sample.hpp"

namespace weir::learn {

/// What some rows are worth, in the units of a test's price.
struct Stakes {
    double wanted = 0;
    double unwanted = 0;

    Stakes operator+(const Stakes& other) const { return {wanted + other.wanted, unwanted + other.unwanted}; }
    Stakes operator-(const Stakes& other) const { return {wanted - other.wanted, unwanted - other.unwanted}; }
};

/// The rows that have one value of a field.
struct Bucket {
    Value value;
    Stakes stakes;

    bool has_wanted() const { return stakes.wanted > 0; }
};

/// Ports 22 and 80 are not the range from one to the other, as two sizes are.
bool may_be_range(const Field& field, std::span<const Bucket> buckets);

class Lesson {
public:
    /// `stakes` has an entry for each row, which is either wanted or unwanted.
    Lesson(Sample rows, std::vector<Stakes> stakes);

    Stakes stakes_of(const RowSet& rows) const;
    /// In order of value.
    std::vector<Bucket> buckets(const Field& field, const RowSet& rows);

    double mistakes_of(const Rules& rules);
    /// What the search makes as small as it can.
    double loss_of(const Rules& rules) { return mistakes_of(rules) + price_of(rules); }

    Sample sample;
    RowSet wanted;
    RowSet unwanted;

private:
    std::vector<Stakes> stakes_;
};

}  // namespace weir::learn
