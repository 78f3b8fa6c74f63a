// Long lists of values, laid out in one constant table so that a look-up is a few loads and no helper. The same code
// then serves the kernel, where the table is one frozen array, and lanes, where each load is a gather.
#pragma once

#include <map>
#include <memory>

#include "user/filter/syntax/tree.hpp"
#include "vm/program/program.hpp"

namespace weir::filter {

/// Members whose names end in `_at` are offsets in the table, which holds 32-bit words.
struct Set {
    /// A perfect hash: a key's hash picks a pilot, which steers it to a slot that no other key has. A slot that no key
    /// needs repeats one of them.
    struct Hosts {
        static constexpr uint32_t key_factor = 0x9e3779b1, slot_factor = 0x85ebca6b;

        uint32_t pilots_at, keys_at;
        uint8_t pilot_bits, slot_bits;
    };
    /// The keys at which membership changes, in order, so that a member has passed an odd number of them. The range of
    /// their first words is cut into buckets. A bucket's entry is twice the number passed at its start, plus one if
    /// there are more within it.
    struct Networks {
        uint32_t edges_at, edge_count;
        uint32_t buckets_at, bucket_count;
        uint32_t first_word;
        uint8_t bucket_shift;
        uint32_t longest_stride;  ///< Of a binary search within a bucket.
    };

    unsigned key_words = 1;
    std::optional<uint32_t> bitmap_at;  ///< For 16-bit keys, in place of the other two.
    std::optional<Hosts> hosts;
    std::optional<Networks> networks;
};

/// The sets for all the long lists in a tree. They do not depend on the link, so they are built once.
class Sets {
public:
    /// A list of one family that is no longer than this is quicker as comparisons.
    static constexpr size_t longest_inline = 4;

    explicit Sets(const Clause& root);

    /// The number of the set that holds a list's values of one family, if they have one.
    std::optional<uint32_t> find(const void* values, bool is_ip6 = false) const;
    const Set& operator[](uint32_t number) const { return sets_[number]; }
    /// The table, if there is any set.
    const std::shared_ptr<const Maps>& maps() const { return maps_; }

private:
    void collect(const Clause& clause, std::vector<uint8_t>& table);
    void add(const std::vector<Prefix>& prefixes, std::vector<uint8_t>& table);
    void add(const std::vector<Range>& ranges, std::vector<uint8_t>& table);

    std::vector<Set> sets_;
    std::map<std::pair<const void*, bool>, uint32_t> numbers_;
    std::shared_ptr<const Maps> maps_;
};

}  // namespace weir::filter
