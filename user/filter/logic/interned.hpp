#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace weir::filter {

/// Holds each item once, and numbers them as they come. `Item::words()` gives the numbers that tell items apart.
template <class Item, class Id>
class Interned {
public:
    const Item& operator[](Id id) const { return items_[static_cast<size_t>(id)]; }

    Id add(const Item& item) {
        if (2 * items_.size() >= slots_.size()) grow();
        uint32_t& slot = slot_for(item);
        if (slot == vacant) {
            slot = items_.size();
            items_.push_back(item);
        }
        return static_cast<Id>(slot);
    }

private:
    static constexpr uint32_t vacant = UINT32_MAX;

    uint32_t& slot_for(const Item& item) {
        // The table's address is a seed that whoever wrote the expression does not know.
        uint64_t hash = reinterpret_cast<uintptr_t>(slots_.data());
        for (const uint64_t word : item.words()) hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 32);
        for (;; ++hash)
            if (uint32_t& slot = slots_[hash & (slots_.size() - 1)]; slot == vacant || items_[slot] == item)
                return slot;
    }

    void grow() {
        slots_.assign(slots_.empty() ? 128 : 2 * slots_.size(), vacant);
        items_.reserve(slots_.size() / 2);
        for (uint32_t index = 0; index < items_.size(); ++index) slot_for(items_[index]) = index;
    }

    std::vector<Item> items_;
    std::vector<uint32_t> slots_;  ///< Index `items_`. A power of two in size, and at most half full.
};

}  // namespace weir::filter
