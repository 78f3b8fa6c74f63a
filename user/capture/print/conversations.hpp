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
};

/// Two generations of open-addressed tables. When the young one is full it becomes the old one, and what was left in
/// the old one is forgotten. A conversation that is seen moves to the young one, so the latest `limit` always survive.
template <class Address, size_t limit>
class Conversations {
public:
    struct Endpoint {
        Address address;
        uint16_t port;
    };

    /// A conversation that is new, or `restarts`, takes its origins from `first`, and this segment gets none.
    Origins origins(const Endpoint& source, const Endpoint& destination, Origins first, bool restarts) {
        const Key key = key_of(source, destination);
        const bool reversed = key.reversed;
        Slot* slot = &find(young_, key.words);
        if (!slot->used) [[unlikely]] {
            const Slot earlier = find(old_, key.words);
            restarts |= !earlier.used;
            slot = &insert({key.words, earlier.origins, true});
        }
        if (restarts) {
            slot->origins[reversed] = first.sequence;
            slot->origins[!reversed] = first.acknowledgement;
            return {};
        }
        return {slot->origins[reversed], slot->origins[!reversed]};
    }

private:
    static constexpr size_t address_words = sizeof(Address) / sizeof(uint32_t);
    using Words = std::array<uint32_t, 2 * address_words + 1>;
    struct Key {
        Words words;
        bool reversed;
    };
    struct Slot {
        Words words;
        std::array<uint32_t, 2> origins;
        bool used;
    };
    using Table = std::vector<Slot>;  ///< A power of two in size, and at most half full.
    static_assert(std::has_single_bit(limit));

    /// The same words for both directions. Direction is as good as random, so they are ordered without a branch.
    static Key key_of(const Endpoint& source, const Endpoint& destination) {
        const auto from = std::bit_cast<std::array<uint32_t, address_words>>(source.address);
        const auto to = std::bit_cast<std::array<uint32_t, address_words>>(destination.address);
        Key key{{}, source.port > destination.port};
        for (size_t i = 0; i < address_words; ++i)
            key.reversed = (from[i] > to[i]) | ((from[i] == to[i]) & key.reversed);
        const uint32_t swap = -uint32_t{key.reversed};
        for (size_t i = 0; i < address_words; ++i) {
            key.words[2 * i] = from[i] ^ ((from[i] ^ to[i]) & swap);
            key.words[2 * i + 1] = to[i] ^ ((from[i] ^ to[i]) & swap);
        }
        key.words.back() = std::rotl(uint32_t{source.port} << 16 | destination.port, 16 * key.reversed);
        return key;
    }

    uint64_t hash(const Words& words) const {
        uint64_t state = seed_ + words.back();
        for (size_t i = 0; i < address_words; ++i) {
            const uint64_t pair = uint64_t{words[2 * i]} << 32 | words[2 * i + 1];
            const __uint128_t product = __uint128_t{state} * (pair ^ std::rotl(seed_, 29));
            state = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
        }
        return state * 0x9e3779b97f4a7c15 >> 32;
    }

    /// The slot that holds the conversation, or the free one that would.
    Slot& find(Table& table, const Words& words) const {
        for (uint64_t index = hash(words);; ++index) {
            Slot& slot = table[index & (table.size() - 1)];
            uint32_t difference = 0;
            for (size_t i = 0; i < words.size(); ++i) difference |= slot.words[i] ^ words[i];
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
                if (kept.used) find(larger, kept.words) = kept;
            young_.swap(larger);
        }
        ++count_;
        return find(young_, slot.words) = slot;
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
