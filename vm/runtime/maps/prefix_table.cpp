// The LPM trie, which here is no trie. Prefixes are kept in one hash table, and a look-up tries their lengths from the
// longest down. A filter on the first 16 bits says which lengths are worth trying, and usually that is one or none.

#include <linux/bpf.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "vm/runtime/maps/hash_table.hpp"
#include "vm/runtime/maps/makers.hpp"

namespace weir {
namespace {

/// A key starts with its length in bits.
constexpr uint32_t length_bytes = sizeof(uint32_t);
constexpr uint32_t filter_bits = 16;

/// For each count of bits, what keeps that many at the start of eight bytes.
constexpr auto masks = [] {
    std::array<uint64_t, 65> all{};
    for (size_t bits = 1; bits < all.size(); ++bits) all[bits] = swap_bytes(~uint64_t{0} << (64 - bits));
    return all;
}();

/// A key of whole 32-bit fields, read one at a time. A program has just written them so, and a wider load would have
/// to wait for those stores to reach the cache.
template <size_t size>
struct KeyFields {
    KeyFields(const uint8_t* bytes, size_t) {
#pragma GCC unroll 8
        for (size_t at = 0; at < size; at += 4) {
            auto field = load<uint32_t>(bytes + at);
            asm("" : "+r"(field));  // Or the compiler would join the loads.
            words[at / 8] |= uint64_t{field} << 8 * (at % 8);
        }
    }

    size_t count() const { return words.size(); }
    uint64_t operator[](size_t index) const { return words[index]; }

    std::array<uint64_t, (size + 7) / 8> words{};
};

/// A key cut to `length` bits, and with that as its length.
template <class Key = KeyWords<>>
struct Prefix {
    Key key;
    uint32_t length;

    size_t count() const { return key.count(); }

    [[gnu::always_inline]] uint64_t operator[](size_t index) const {
        const uint64_t word = key[index] & masks[std::clamp<int64_t>(8 * length_bytes + length - 64 * index, 0, 64)];
        return index == 0 ? word >> 32 << 32 | length : word;
    }
};

class PrefixTable final : public Map {
public:
    // After each value comes its key as it was given, since the kernel keeps the bits beyond the prefix too.
    explicit PrefixTable(const MapSpec& spec)
        : Map(spec, finder(spec)),
          table_(spec.key_size, value_stride() + spec.key_size, spec.max_entries),
          counts_(max_length() + 1),
          lengths_((max_length() + 31) / 32) {}

    void for_each(const Visitor& visit) override {
        for (HashTable::Entry entry = 1; entry < table_.end(); ++entry)
            if (table_.holds(entry))
                visit({table_.value(entry) + value_stride(), spec().key_size},
                      {table_.value(entry), spec().value_size});
    }

    int update(const uint8_t* key, const uint8_t* value, uint64_t flags) override {
        const Prefix<> prefix = prefix_of(key);
        if (flags > BPF_EXIST || prefix.length > max_length()) return -EINVAL;
        const HashTable::Found found = table_.find(prefix);
        const bool is_new = found.entry == 0;
        if (flags == (is_new ? BPF_EXIST : BPF_NOEXIST)) return is_new ? -ENOENT : -EEXIST;
        if (is_new && table_.size() == spec().max_entries) return -ENOSPC;
        if (is_new) admit(key, prefix.length);
        uint8_t* const place = table_.value(is_new ? table_.insert(prefix) : table_.renew(found));
        std::memmove(place + value_stride(), key, spec().key_size);
        copy_value(place, value);
        return 0;
    }

    /// The filter keeps the prefix's bits, which can only cost a wasted try.
    int remove(const uint8_t* key) override {
        const Prefix<> prefix = prefix_of(key);
        if (prefix.length > max_length()) return -EINVAL;
        const HashTable::Found found = table_.find(prefix);
        if (found.entry == 0) return -ENOENT;
        table_.erase(found);
        if (--counts_[prefix.length] == 0 && prefix.length != 0) group_of(prefix.length) &= ~bit_of(prefix.length);
        return 0;
    }

private:
    static Lookup finder(const MapSpec& spec) {
        switch (spec.key_size - length_bytes) {
        case 4: return find<KeyFields<length_bytes + 4>>;
        case 8: return find<KeyFields<length_bytes + 8>>;
        case 16: return find<KeyFields<length_bytes + 16>>;
        case 20: return find<KeyFields<length_bytes + 20>>;
        default: return find<KeyWords<>>;
        }
    }

    template <class Key>
    static uint8_t* find(Map& map, const uint8_t* bytes) {
        auto& self = static_cast<PrefixTable&>(map);
        const Key key{bytes, map.spec().key_size};
        const auto limit = load<uint32_t>(bytes);
        if (limit > self.max_length()) return nullptr;

        const uint32_t plausible = self.filter_.data<uint32_t>()[leading_bits(key)];
        for (uint32_t group = plausible == 0 ? 0 : (limit + 31) / 32; group-- > 0;) {
            for (uint32_t lengths = self.lengths_[group] & plausible; lengths != 0; lengths &= lengths - 1) {
                const uint32_t length = 32 * (group + 1) - std::countr_zero(lengths);
                if (length > limit) continue;
                if (const auto entry = self.table_.find(Prefix<Key>{key, length}).entry)
                    return self.table_.value(entry);
            }
        }
        if (self.counts_[0] == 0) return nullptr;
        return self.table_.value(self.table_.find(Prefix<Key>{key, 0}).entry);
    }

    template <class Key>
    static uint32_t leading_bits(const Key& key) {
        return swap_bytes(static_cast<uint16_t>(key[0] >> 8 * length_bytes));
    }

    void admit(const uint8_t* key, uint32_t length) {
        ++counts_[length];
        if (length == 0) return;
        group_of(length) |= bit_of(length);
        const uint32_t covered = 1 << (filter_bits - std::min(length, filter_bits));
        uint32_t* const first = filter_.data<uint32_t>() + (leading_bits(prefix_of(key).key) & -covered);
        for (uint32_t& lengths : std::span(first, covered)) lengths |= bit_of(length);
    }

    /// The longest of a group is its lowest bit.
    static uint32_t bit_of(uint32_t length) { return 1U << -length % 32; }
    uint32_t& group_of(uint32_t length) { return lengths_[(length - 1) / 32]; }
    uint32_t max_length() const { return 8 * (spec().key_size - length_bytes); }
    Prefix<> prefix_of(const uint8_t* key) const { return {{key, spec().key_size}, load<uint32_t>(key)}; }

    HashTable table_;
    std::vector<uint32_t> counts_;   ///< Of the prefixes of each length.
    std::vector<uint32_t> lengths_;  ///< A bit for each length in use but 0, in groups of 32.
    /// For each value of the leading bits, `bit_of` the length of every prefix that might match.
    Pages filter_{sizeof(uint32_t) << filter_bits};
};

}  // namespace

std::unique_ptr<Map> make_prefix_table(const MapSpec& spec) { return std::make_unique<PrefixTable>(spec); }

}  // namespace weir
