// Entries of fixed size in a pool that never moves, found through an index with open addressing. The index grows with
// use, so a large table that holds little stays in the cache. Entries keep the pool's order, which no seed affects.
#pragma once

#include <vector>

#include "vm/base/bytes.hpp"
#include "vm/runtime/maps/pages.hpp"

namespace weir {

/// A key as 64-bit words, with zeros after its end. With a `fixed_size`, every loop over it unrolls.
template <size_t fixed_size = 0>
struct KeyWords {
    const uint8_t* bytes;
    size_t any_size = 0;

    size_t size() const { return fixed_size ? fixed_size : any_size; }
    size_t count() const { return (size() + 7) / 8; }

    [[gnu::always_inline]] uint64_t operator[](size_t index) const {
        const uint8_t* const from = bytes + 8 * index;
        const size_t left = size() - 8 * index;
        if (left >= 8) return load<uint64_t>(from);
        uint64_t word = left & 4 ? load<uint32_t>(from) : 0;
        if (left & 2) word |= uint64_t{load<uint16_t>(from + (left & 4))} << 8 * (left & 4);
        if (left & 1) word |= uint64_t{from[left & 6]} << 8 * (left & 6);
        return word;
    }
};

/// A `Key` here is anything that has `count` and `[]` as `KeyWords` does.
class HashTable {
public:
    /// An entry's place in the pool, from 1.
    using Entry = uint32_t;

    struct Found {
        Entry entry;  ///< 0 if the key is absent.
        uint32_t slot;
    };

    HashTable(size_t key_size, size_t value_size, uint32_t capacity);

    uint32_t size() const { return size_; }
    /// Every entry so far is below this.
    Entry end() const { return states_.size(); }
    bool holds(Entry entry) const { return states_[entry] != State::vacant; }
    uint8_t* key(Entry entry) const { return pool_.data() + entry * stride_; }
    uint8_t* value(Entry entry) const { return key(entry) + key_bytes_; }

    /// Valid until the table changes.
    template <class Key>
    [[gnu::always_inline]] Found find(const Key& wanted) const {
        const uint32_t hash = hash_of(wanted);
        for (uint32_t at = hash & slot_mask_;; at = (at + 1) & slot_mask_) {
            const uint32_t word = slot(at);
            const Entry entry = word & entry_mask_;
            if (word == 0 || ((word ^ hash) <= entry_mask_ && matches(entry, wanted))) return {entry, at};
        }
    }

    /// Requires room, and `new_key` to be absent.
    template <class Key>
    Entry insert(const Key& new_key) {
        const Entry entry = add(hash_of(new_key));
        for (size_t i = 0; i < new_key.count(); ++i) store(key(entry) + 8 * i, new_key[i]);
        return entry;
    }

    /// Moves a key to another entry. As in the kernel, a program that points to the old value still sees it.
    Entry renew(Found old);
    void erase(Found found);

    void mark_used(Entry entry) { states_[entry] = State::used; }
    /// Erases an entry that has gone unmarked for longest, roughly: the clock algorithm. Requires there to be one.
    void evict();

private:
    static constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    enum class State : uint8_t { vacant, idle, used };

    /// The two halves of a product together depend on every bit of both factors.
    static uint64_t mix(uint64_t a, uint64_t b) {
        const auto product = static_cast<unsigned __int128>(a) * b;
        return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
    }

    template <class Key>
    [[gnu::always_inline]] uint32_t hash_of(const Key& words) const {
        const size_t count = words.count();
        uint64_t sum = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i += 2)
            sum += mix(words[i] ^ seeds_[i], (i + 1 < count ? words[i + 1] : 0) ^ seeds_[i + 1]);
        return sum * golden_ratio >> 32;
    }

    template <class Key>
    [[gnu::always_inline]] bool matches(Entry entry, const Key& words) const {
        const size_t count = words.count();
        uint64_t difference = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < count; ++i) difference |= load<uint64_t>(key(entry) + 8 * i) ^ words[i];
        return difference == 0;
    }

    /// The upper bits of a hash over an entry's number, or 0. Slots are small so that more of them stay in the cache.
    uint32_t& slot(uint32_t at) const { return index_.data<uint32_t>()[at]; }
    uint32_t slot_for(Entry entry) const { return (hashes_[entry] & ~entry_mask_) | entry; }

    Entry add(uint32_t hash);
    Entry allocate(uint32_t hash);
    void release(Entry entry);
    void place(Entry entry);
    void grow();

    Pages index_;
    uint32_t slot_mask_;
    uint32_t entry_mask_;
    size_t key_bytes_;
    size_t stride_;
    Pages pool_;
    std::vector<uint64_t> seeds_;  ///< One for each word of a key. Random, so that traffic cannot be made to collide.
    std::vector<State> states_{State::vacant};
    std::vector<uint32_t> hashes_{0};
    std::vector<Entry> vacancies_;
    uint32_t size_ = 0;
    Entry hand_ = 0;
};

}  // namespace weir
