#include "vm/verify/stack.hpp"

namespace weir {
namespace {

/// Up to this many are quicker to look at one by one than to shift a whole set for.
constexpr int64_t few_bytes = 16;

}  // namespace

Stack::ByteSet Stack::bytes_of(Extent extent) {
    return ~ByteSet{} >> (stack_size - (extent.end - extent.begin)) << (stack_size + extent.begin);
}

std::span<const Stack::Cell> Stack::cells_in(Extent extent) const {
    const auto first = std::ranges::upper_bound(cells_, extent.begin, {}, &Cell::end);
    return {first, std::find_if(first, cells_.end(), [&](const Cell& cell) { return cell.begin >= extent.end; })};
}

Value* Stack::stored_at(Extent extent) {
    const auto cell = std::ranges::lower_bound(cells_, extent.begin, {}, &Cell::begin);
    if (cell == cells_.end() || cell->begin != extent.begin) return nullptr;
    const bool fits = cell->value.is_number() ? extent.end <= cell->end : extent.end == cell->end;
    return fits ? &cell->value : nullptr;
}

std::optional<uint8_t> Stack::byte_at(int64_t offset) const {
    const auto cells = cells_in({offset, offset + 1});
    if (cells.empty() || !cells[0].value.is_number() || !cells[0].value.number.is_constant()) return std::nullopt;
    return cells[0].value.number.range.low >> 8 * (offset - cells[0].begin);
}

bool Stack::holds_numbers(Extent extent) const {
    if (extent.end - extent.begin > few_bytes) return (bytes_of(extent) & ~numbers_).none();
    while (extent.begin < extent.end && numbers_[stack_size + extent.begin]) ++extent.begin;
    return extent.begin == extent.end;
}

bool Stack::holds_pointer(Extent extent) const {
    return std::ranges::any_of(cells_in(extent), [](const Cell& cell) { return !cell.value.is_number(); });
}

void Stack::store(Extent extent, const Value& value) {
    if (const auto there = cells_in(extent); there.size() == 1 && there[0].extent() == extent) {
        *stored_at(extent) = value;
    } else {
        blur(extent);
        cells_.insert(std::ranges::upper_bound(cells_, extent.begin, {}, &Cell::begin),
                      {static_cast<int32_t>(extent.begin), static_cast<int32_t>(extent.end), value});
    }
    for (int64_t byte = extent.begin; byte < extent.end; ++byte) numbers_[stack_size + byte] = value.is_number();
}

void Stack::blur(Extent extent) {
    const auto lost = cells_in(extent);
    const auto first = cells_.begin() + (lost.data() - cells_.data());
    cells_.erase(first, first + std::ssize(lost));
}

void Stack::fill(Extent extent) {
    blur(extent);
    numbers_ |= bytes_of(extent);
}

bool Stack::same_pointers(const Stack& other, SlotSet slots) const {
    const auto all_kept_in = [&](const Stack& from, const Stack& to) {
        return std::ranges::all_of(from.cells_, [&](const Cell& cell) {
            if (cell.value.is_number() || !cell.value.is_usable() || !(slots & slot_at(cell.begin))) return true;
            const Value* twin = to.stored_at(cell.extent());
            return twin && twin->same_kind(cell.value);
        });
    };
    return all_kept_in(*this, other) && all_kept_in(other, *this);
}

}  // namespace weir
