// Where each TCP conversation's sequence numbers began, in bounded memory.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <vector>

#include "vm/base/bytes.hpp"

namespace weir::print {

/// What to subtract from a segment's sequence and acknowledgement numbers.
struct Origins {
    uint32_t sequence = 0;
    uint32_t acknowledgement = 0;
    bool are_new = false;  ///< This segment set them, so its own numbers are shown whole.
};

/// Two generations of open-addressed tables. When the young one is full it becomes the old one, and what was left in
/// the old one is forgotten. A conversation that is seen moves to the young one, so the latest `limit` always survive.
template <class Address, size_t limit>
class Conversations {
public:
    struct Endpoint {
        Address address;
        uint16_t port;

        uint32_t word(size_t index) const { return load<uint32_t>(&address.bytes[4 * index]); }
    };

    /// A conversation that is new, or `restarts`, takes its origins from `first`.
    Origins origins(const Endpoint& source, const Endpoint& destination, Origins first, bool restarts) {
        const bool reversed = is_after(source, destination);
        const Key key = key_of(source, destination, reversed);
        Slot* slot = &find(young_, key);
        if (!slot->used) [[unlikely]] {
            const Slot earlier = find(old_, key);
            restarts |= !earlier.used;
            slot = &insert({key, true, earlier.origins});
        }
        if (restarts) {
            slot->origins[reversed] = first.sequence;
            slot->origins[!reversed] = first.acknowledgement;
        }
        return {slot->origins[reversed], slot->origins[!reversed], restarts};
    }

private:
    static constexpr size_t address_words = sizeof(Address) / sizeof(uint32_t);
    struct Key {
        std::array<uint64_t, address_words> addresses{};
        uint32_t ports = 0;
    };
    struct Slot : Key {  // As a base, the key lends its padding to `used`.
        bool used = false;
        std::array<uint32_t, 2> origins{};
    };
    static_assert(sizeof(Slot) == 16 + 2 * sizeof(Address));
    using Table = std::vector<Slot>;  ///< A power of two in size, and at most half full.
    static_assert(std::has_single_bit(limit));

    /// Direction is as good as random, so this and `key_of` take no branch on it.
    static bool is_after(const Endpoint& source, const Endpoint& destination) {
        uint64_t after = source.port > destination.port;
        for (size_t i = 0; i < address_words; ++i)
            after = source.word(i) + after > destination.word(i);  // The borrow of a long subtraction.
        return after != 0;
    }

    /// The same for both directions.
    static Key key_of(const Endpoint& source, const Endpoint& destination, bool reversed) {
        Key key{{}, std::rotl(uint32_t{source.port} << 16 | destination.port, 16 * reversed)};
        for (size_t i = 0; i < address_words; ++i)
            key.addresses[i] = std::rotl(uint64_t{source.word(i)} << 32 | destination.word(i), 32 * reversed);
        return key;
    }

    uint64_t hash(const Key& key) const {
        uint64_t state = seed_ + key.ports;
        for (const uint64_t pair : key.addresses) {
            const __uint128_t product = __uint128_t{state} * (pair ^ std::rotl(seed_, 29));
            state = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
        }
        return state * 0x9e3779b97f4a7c15 >> 32;
    }

    /// The slot that holds the conversation, or the free one that would.
    Slot& find(Table& table, const Key& key) const {
        for (uint64_t index = hash(key);; ++index) {
            Slot& slot = table[index & (table.size() - 1)];
            uint64_t difference = slot.ports ^ key.ports;
            for (size_t i = 0; i < address_words; ++i) difference |= slot.addresses[i] ^ key.addresses[i];
            if (difference == 0 || !slot.used) return slot;
        }
    }

    [[gnu::noinline]] Slot& insert(const Slot& slot) {
        if (count_ == limit) {
            old_.swap(young_);
            young_.assign(old_.size(), Slot{});
            count_ = 0;
        } else if (count_ == young_.size() / 2) {
            Table larger(2 * young_.size());
            for (const Slot& kept : young_)
                if (kept.used) find(larger, kept) = kept;
            young_.swap(larger);
        }
        ++count_;
        return find(young_, slot) = slot;
    }

    /// Unpredictable, so that traffic cannot be crafted to collide. The output does not depend on it.
    uint64_t seed_ = [] {
        uint64_t seed = 0;
        arc4random_buf(&seed, sizeof seed);
        return seed;
    }();
    Table young_ = Table(64);
    Table old_ = Table(1);
    size_t count_ = 0;  ///< In the young table.
};

}  // namespace weir::print
