#include "vm/verify/stack.hpp"

#include <algorithm>

namespace weir {
namespace {

bool overlap(Stack::Extent a, Stack::Extent b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace

Stack::ByteSet Stack::bytes_of(Extent extent) {
    return ~ByteSet{} >> (stack_size - (extent.end - extent.begin)) << (stack_size + extent.begin);
}

const Value* Stack::stored_at(Extent extent) const {
    const auto cell = std::ranges::lower_bound(cells_, extent.begin, {}, &Cell::begin);
    if (cell == cells_.end() || cell->extent.begin != extent.begin) return nullptr;
    const bool fits = cell->value.is_number() ? extent.end <= cell->extent.end : extent.end == cell->extent.end;
    return fits ? &cell->value : nullptr;
}

bool Stack::holds_numbers(Extent extent) const { return (bytes_of(extent) & ~numbers_).none(); }

bool Stack::holds_pointer(Extent extent) const {
    return std::ranges::any_of(cells_,
                               [&](const Cell& c) { return overlap(c.extent, extent) && !c.value.is_number(); });
}

Labels Stack::labels_in(Extent extent) const {
    Labels labels = loose_labels_;
    for (const Cell& cell : cells_)
        if (overlap(cell.extent, extent)) labels |= cell.value.labels;
    return labels;
}

void Stack::store(Extent extent, const Value& value) {
    if (const auto same = std::ranges::find(cells_, extent, &Cell::extent); same != cells_.end()) {
        same->value = value;
    } else {
        blur(extent, 0);
        cells_.insert(std::ranges::upper_bound(cells_, extent.begin, {}, &Cell::begin), {extent, value});
    }
    numbers_ = value.is_number() ? numbers_ | bytes_of(extent) : numbers_ & ~bytes_of(extent);
}

void Stack::blur(Extent extent, Labels labels) {
    loose_labels_ = labels_in(extent) | labels;
    std::erase_if(cells_, [&](const Cell& cell) { return overlap(cell.extent, extent); });
}

bool Stack::same_pointers(const Stack& other) const {
    const auto all_kept_in = [](const Stack& from, const Stack& to) {
        return std::ranges::all_of(from.cells_, [&](const Cell& cell) {
            if (cell.value.is_number()) return true;
            const Value* twin = to.stored_at(cell.extent);
            return twin && twin->same_kind(cell.value);
        });
    };
    return all_kept_in(*this, other) && all_kept_in(other, *this);
}

void Stack::join(const Stack& other) {
    numbers_ &= other.numbers_;
    loose_labels_ |= other.loose_labels_;
    size_t kept = 0;
    auto theirs = other.cells_.begin();
    for (const Cell& ours : cells_) {
        for (; theirs != other.cells_.end() && theirs->extent.begin < ours.extent.begin; ++theirs)
            loose_labels_ |= theirs->value.labels;
        if (theirs != other.cells_.end() && theirs->extent == ours.extent && theirs->value.same_kind(ours.value))
            cells_[kept++] = {ours.extent, weir::join(ours.value, theirs++->value)};
        else
            loose_labels_ |= ours.value.labels;
    }
    for (; theirs != other.cells_.end(); ++theirs) loose_labels_ |= theirs->value.labels;
    cells_.resize(kept);
}

}  // namespace weir
