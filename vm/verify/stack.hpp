#pragma once

#include <bitset>
#include <vector>

#include "vm/program/program.hpp"
#include "vm/verify/value.hpp"

namespace weir {

/// What is known of one function's stack. Offsets are from r10, so negative, and the caller has checked them.
class Stack {
public:
    /// Bytes from `begin` up to `end`.
    struct Extent {
        int begin;
        int end;
        bool operator==(const Extent&) const = default;
    };

    /// The value that was stored in exactly these bytes, or a number in their low end. Otherwise null.
    const Value* stored_at(Extent extent) const;
    /// Whether all the bytes are written, and none is part of a pointer.
    bool holds_numbers(Extent extent) const;
    bool holds_pointer(Extent extent) const;
    Labels labels_in(Extent extent) const;

    void store(Extent extent, const Value& value);
    /// For a number stored somewhere within `extent`.
    void blur(Extent extent, Labels labels);

    /// Whether a join would keep every pointer.
    bool same_pointers(const Stack& other) const;
    void join(const Stack& other);
    size_t cell_count() const { return cells_.size(); }
    bool operator==(const Stack&) const = default;

private:
    struct Cell {
        Extent extent;
        Value value;

        int begin() const { return extent.begin; }
        bool operator==(const Cell&) const = default;
    };
    using ByteSet = std::bitset<stack_size>;

    static ByteSet bytes_of(Extent extent);

    std::vector<Cell> cells_;  ///< In order, and not overlapping.
    ByteSet numbers_;          ///< Bytes that surely hold part of a number, whether or not a cell says which.
    Labels loose_labels_ = 0;  ///< For the bytes that no cell covers.
};

}  // namespace weir
