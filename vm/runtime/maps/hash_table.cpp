#include "vm/runtime/maps/hash_table.hpp"

#include <unistd.h>

#include <utility>

#include "vm/runtime/map.hpp"

namespace weir {
namespace {

constexpr size_t first_slots = 64;
/// A collision costs a mispredicted branch, so the index is kept sparse for as long as that fits in the cache.
constexpr size_t cached_slots = 1 << 16;

std::array<uint64_t, 2> random_seed() {
    std::array<uint64_t, 2> seed;
    if (getentropy(seed.data(), sizeof seed) != 0) throw system_error("seeding a hash table");
    return seed;
}

}  // namespace

// Besides `capacity`, the pool has the unused entry 0 and a spare for `renew`.
HashTable::HashTable(size_t key_size, size_t value_size, uint32_t capacity)
    : index_(first_slots),
      mask_(first_slots - 1),
      seed_(random_seed()),
      key_bytes_(Map::padded(key_size)),
      stride_(key_bytes_ + Map::padded(value_size)),
      pool_((size_t{capacity} + 2) * stride_) {}

HashTable::Entry HashTable::renew(Slot& slot) {
    const Entry entry = allocate();
    std::memcpy(key(entry), key(slot.entry), key_bytes_);
    release(std::exchange(slot.entry, entry));
    return entry;
}

void HashTable::erase(Slot& slot) {
    release(slot.entry);
    --size_;
    // Later slots of the same run move back, unless that would put them before their homes. No tombstone is left.
    uint32_t hole = &slot - index_.data();
    for (uint32_t at = (hole + 1) & mask_; index_[at].entry != 0; at = (at + 1) & mask_) {
        if (((at - index_[at].hash) & mask_) < ((at - hole) & mask_)) continue;
        index_[hole] = index_[at];
        hole = at;
    }
    index_[hole] = {};
}

void HashTable::evict() {
    for (;;) {
        if (++hand_ == end()) hand_ = 1;
        if (states_[hand_] == State::idle) return erase(find(KeyWords<>{key(hand_), key_bytes_}));
        if (states_[hand_] == State::used) states_[hand_] = State::idle;
    }
}

HashTable::Entry HashTable::add(uint32_t hash) {
    if (size_ >= index_.size() / (index_.size() < cached_slots ? 8 : 2)) grow();
    const Entry entry = allocate();
    place({hash, entry});
    ++size_;
    return entry;
}

HashTable::Entry HashTable::allocate() {
    if (vacancies_.empty()) {
        states_.push_back(State::idle);
        return end() - 1;
    }
    const Entry entry = vacancies_.back();
    vacancies_.pop_back();
    states_[entry] = State::idle;
    return entry;
}

void HashTable::release(Entry entry) {
    vacancies_.push_back(entry);
    states_[entry] = State::vacant;
}

void HashTable::place(Slot slot) {
    uint32_t at = slot.hash;
    while (index_[at & mask_].entry != 0) ++at;
    index_[at & mask_] = slot;
}

void HashTable::grow() {
    const std::vector<Slot> old = std::exchange(index_, std::vector<Slot>(2 * index_.size()));
    mask_ = index_.size() - 1;
    for (const Slot slot : old)
        if (slot.entry != 0) place(slot);
}

}  // namespace weir
