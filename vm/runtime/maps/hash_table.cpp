#include "vm/runtime/maps/hash_table.hpp"

#include <unistd.h>

#include "vm/base/error.hpp"
#include "vm/runtime/map.hpp"

namespace weir {
namespace {

constexpr uint32_t first_slots = 1024;
/// A collision costs a mispredicted branch, so the index is kept sparse for as long as that fits in the cache.
constexpr uint32_t cached_slots = 1 << 15;
/// Less than this is not worth a huge page.
constexpr size_t small_size = 128 << 10;

uint64_t random_word() {
    uint64_t word = 0;
    if (getentropy(&word, sizeof word) != 0) throw system_error("seeding a hash table");
    return word;
}

/// An entry that almost fills a cache line, or half of one, is padded so that it lies in a single line.
size_t stride_for(size_t size) {
    const size_t rounded = std::bit_ceil(size);
    return rounded <= 64 && rounded - size <= rounded / 4 ? rounded : size;
}

}  // namespace

// Besides `capacity`, the pool has the unused entry 0 and a spare for `renew`.
HashTable::HashTable(size_t key_size, size_t value_size, uint32_t capacity)
    : index_(first_slots * sizeof(uint32_t)),
      slot_mask_(first_slots - 1),
      entry_mask_(std::bit_ceil(capacity + 2) - 1),
      key_bytes_(Map::padded(key_size)),
      stride_(stride_for(key_bytes_ + Map::padded(value_size))),
      pool_((size_t{capacity} + 2) * stride_, small_size),
      seeds_(key_bytes_ / 8 + 1) {
    for (uint64_t state = random_word(); uint64_t& seed : seeds_) {
        state += golden_ratio;
        seed = mix(state, swap_bytes(state));
    }
}

HashTable::Entry HashTable::renew(Found old) {
    const Entry entry = allocate(hashes_[old.entry]);
    std::memcpy(key(entry), key(old.entry), key_bytes_);
    slot(old.slot) = slot_for(entry);
    release(old.entry);
    return entry;
}

void HashTable::erase(Found found) {
    release(found.entry);
    --size_;
    // Later slots of the same run move back, unless that would put them before their homes. No tombstone is left.
    uint32_t hole = found.slot;
    for (uint32_t at = (hole + 1) & slot_mask_; slot(at) != 0; at = (at + 1) & slot_mask_) {
        const uint32_t home = hashes_[slot(at) & entry_mask_];
        if (((at - home) & slot_mask_) < ((at - hole) & slot_mask_)) continue;
        slot(hole) = slot(at);
        hole = at;
    }
    slot(hole) = 0;
}

void HashTable::evict() {
    for (;;) {
        if (++hand_ == end()) hand_ = 1;
        if (states_[hand_] == State::idle) return erase(find(KeyWords<>{key(hand_), key_bytes_}));
        if (states_[hand_] == State::used) states_[hand_] = State::idle;
    }
}

HashTable::Entry HashTable::add(uint32_t hash) {
    if (size_ > slot_mask_ / (slot_mask_ < cached_slots ? 8 : 3)) grow();
    const Entry entry = allocate(hash);
    place(entry);
    ++size_;
    return entry;
}

HashTable::Entry HashTable::allocate(uint32_t hash) {
    if (vacancies_.empty()) {
        hashes_.push_back(hash);
        states_.push_back(State::idle);
        return end() - 1;
    }
    const Entry entry = vacancies_.back();
    vacancies_.pop_back();
    hashes_[entry] = hash;
    states_[entry] = State::idle;
    return entry;
}

void HashTable::release(Entry entry) {
    vacancies_.push_back(entry);
    states_[entry] = State::vacant;
}

void HashTable::place(Entry entry) {
    uint32_t at = hashes_[entry];
    while (slot(at & slot_mask_) != 0) ++at;
    slot(at & slot_mask_) = slot_for(entry);
}

void HashTable::grow() {
    const size_t bytes = 2 * (size_t{slot_mask_} + 1) * sizeof(uint32_t);
    index_ = bytes > small_size ? Pages(bytes, 0) : Pages(bytes);
    slot_mask_ = 2 * slot_mask_ + 1;
    for (Entry entry = 1; entry < end(); ++entry)
        if (holds(entry)) place(entry);
}

}  // namespace weir
