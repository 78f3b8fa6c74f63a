#pragma once

#include <algorithm>
#include <bitset>
#include <vector>

#include "vm/program/flow_graph.hpp"
#include "vm/program/program.hpp"
#include "vm/verify/value.hpp"

namespace weir {

/// Bytes from `begin` up to `end`.
struct Extent {
    int64_t begin;
    int64_t end;

    bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
    bool operator==(const Extent&) const = default;
};

/// What is known of one function's stack. Offsets are from r10, so negative, and the caller has checked them.
class Stack {
public:
    /// From the far end.
    using ByteSet = std::bitset<stack_size>;

    static ByteSet bytes_of(Extent extent);

    /// The value that was stored in exactly these bytes, or a number in their low end. Otherwise null.
    Value* stored_at(Extent extent);
    const Value* stored_at(Extent extent) const { return const_cast<Stack&>(*this).stored_at(extent); }
    /// The byte at `offset`, if it is a known number.
    std::optional<uint8_t> byte_at(int64_t offset) const;
    /// Whether all the bytes are written, and none is part of a pointer.
    bool holds_numbers(Extent extent) const;
    bool holds_pointer(Extent extent) const;

    void store(Extent extent, const Value& value);
    /// For unknown numbers that are stored somewhere within `extent`.
    void blur(Extent extent);
    /// For unknown numbers that are stored all over it.
    void fill(Extent extent);

    /// Whether a join would keep the pointers in these slots.
    bool same_pointers(const Stack& other, SlotSet slots) const;
    size_t cell_count() const { return cells_.size(); }
    bool operator==(const Stack&) const = default;

    template <class Visit>
    void for_each_value(Visit&& visit) {
        for (Cell& cell : cells_) visit(cell.value);
    }

    template <class Visit>
    void for_each_cell(Visit&& visit) const {
        for (const Cell& cell : cells_) visit(cell.extent(), cell.value);
    }

    /// Keeps what holds of both stacks. `combine(ours, theirs)` does the same for a value.
    template <class Combine>
    void join(const Stack& other, Combine&& combine) {
        numbers_ &= other.numbers_;
        size_t kept = 0;
        auto theirs = other.cells_.begin();
        for (Cell& ours : cells_) {
            while (theirs != other.cells_.end() && theirs->begin < ours.begin) ++theirs;
            if (theirs == other.cells_.end() || theirs->extent() != ours.extent() ||
                theirs->value.is_number() != ours.value.is_number())
                continue;
            combine(ours.value, theirs++->value);
            if (Cell& place = cells_[kept++]; &place != &ours) place = ours;
        }
        cells_.resize(kept);
    }

private:
    struct Cell {
        int32_t begin;
        int32_t end;
        Value value;

        Extent extent() const { return {begin, end}; }
        bool operator==(const Cell&) const = default;
    };

    std::span<const Cell> cells_in(Extent extent) const;

    std::vector<Cell> cells_;  ///< In order, and not overlapping.
    ByteSet numbers_;          ///< Bytes that surely hold part of a number, whether or not a cell says which.
};

}  // namespace weir
