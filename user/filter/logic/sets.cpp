#include "user/filter/logic/sets.hpp"

#include <linux/bpf.h>

#include <algorithm>
#include <bit>
#include <span>

#include "vm/base/error.hpp"

namespace weir::filter {
namespace {

using Table = std::vector<uint8_t>;
using Words = std::vector<uint32_t>;
/// An address of either family, at the top of 128 bits.
using Wide = unsigned __int128;

/// The kernel takes no pointer further into a map's value.
constexpr size_t max_table_size = (1 << 29) - 1;

uint32_t put(Table& table, const Words& words) {
    const size_t at = table.size();
    const auto* const bytes = reinterpret_cast<const uint8_t*>(words.data());
    if (at + 4 * words.size() > max_table_size)
        throw Error("filter", "its sets need more than the limit of 512 MiB", "use fewer or shorter lists");
    table.insert(table.end(), bytes, bytes + 4 * words.size());
    return at;
}

Wide wide(const Prefix& prefix) {
    Wide address = 0;
    for (const uint32_t word : prefix.words) address = address << 32 | word;
    return address;
}

uint32_t word_of(Wide address, unsigned index) { return static_cast<uint32_t>(address >> (96 - 32 * index)); }

/// Hash and displace. The fullest buckets choose their pilots first, while most slots are free.
class HostHasher {
public:
    HostHasher(std::span<const Prefix* const> hosts, std::vector<const Prefix*>& left_over)
        : hosts_(hosts),
          left_over_(left_over),
          key_words_(hosts[0]->word_count()),
          pilot_bits_(std::bit_width(hosts.size() / 2 | 1)),
          slot_bits_(std::bit_width(hosts.size() + hosts.size() / 4)),
          pilots_(size_t{1} << pilot_bits_),
          taken_(size_t{1} << slot_bits_),
          keys_(key_words_ << slot_bits_) {
        for (size_t i = 0; i < keys_.size(); ++i) keys_[i] = hosts[0]->words[i & (key_words_ - 1)];
    }

    Set::Hosts write(Table& table) {
        const std::vector<Entry> entries = distinct_entries();
        std::vector<std::vector<const Entry*>> buckets_by_size;
        for (size_t first = 0, end = 0; first < entries.size(); first = end) {
            while (end < entries.size() && pilot_index(entries[end]) == pilot_index(entries[first])) ++end;
            buckets_by_size.resize(std::max(buckets_by_size.size(), end - first + 1));
            buckets_by_size[end - first].push_back(&entries[first]);
        }
        for (size_t size = buckets_by_size.size(); size-- > 0;)
            for (const Entry* first : buckets_by_size[size]) place({first, size});
        return {put(table, pilots_), put(table, keys_), pilot_bits_, slot_bits_};
    }

private:
    /// The hash, above the host's index.
    using Entry = uint64_t;

    static uint32_t hash_in(Entry entry) { return entry >> 32; }
    const Prefix& host_in(Entry entry) const { return *hosts_[static_cast<uint32_t>(entry)]; }
    uint32_t pilot_index(Entry entry) const { return hash_in(entry) >> (32 - pilot_bits_); }
    uint32_t slot_of(Entry entry, uint32_t pilot) const {
        return (hash_in(entry) ^ pilot) * Set::Hosts::slot_factor >> (32 - slot_bits_);
    }

    /// No pilot can part two keys with one hash, so the second is left over.
    std::vector<Entry> distinct_entries() {
        std::vector<Entry> entries;
        for (const Prefix* host : hosts_) {
            uint32_t hash = 0;
            for (unsigned i = 0; i < key_words_; ++i) hash = (hash + host->words[i]) * Set::Hosts::key_factor;
            entries.push_back(Entry{hash} << 32 | entries.size());
        }
        std::ranges::sort(entries);
        size_t kept = 0;
        for (const Entry entry : entries) {
            if (kept == 0 || hash_in(entry) != hash_in(entries[kept - 1]))
                entries[kept++] = entry;
            else if (host_in(entry).words != host_in(entries[kept - 1]).words)
                left_over_.push_back(&host_in(entry));
        }
        entries.resize(kept);
        return entries;
    }

    void place(std::span<const Entry> bucket) {
        constexpr uint32_t max_tries = 1024, pilot_step = 0xc2b2ae35;
        for (uint32_t tries = 0, pilot = 0; tries < max_tries; ++tries, pilot += pilot_step) {
            if (!claim_slots(bucket, pilot)) continue;
            pilots_[pilot_index(bucket[0])] = pilot;
            for (const Entry entry : bucket)
                std::copy_n(host_in(entry).words.begin(), key_words_,
                            &keys_[size_t{key_words_} * slot_of(entry, pilot)]);
            return;
        }
        for (const Entry entry : bucket) left_over_.push_back(&host_in(entry));
    }

    bool claim_slots(std::span<const Entry> bucket, uint32_t pilot) {
        size_t claimed = 0;
        while (claimed < bucket.size() && !taken_[slot_of(bucket[claimed], pilot)])
            taken_[slot_of(bucket[claimed++], pilot)] = true;
        if (claimed == bucket.size()) return true;
        for (const Entry entry : bucket.first(claimed)) taken_[slot_of(entry, pilot)] = false;
        return false;
    }

    std::span<const Prefix* const> hosts_;
    std::vector<const Prefix*>& left_over_;
    unsigned key_words_;
    uint8_t pilot_bits_, slot_bits_;
    Words pilots_;
    std::vector<bool> taken_;
    Words keys_;
};

/// A range that reaches the last address has no closing edge.
std::vector<Wide> edges_of(std::span<const Prefix* const> prefixes) {
    std::vector<std::pair<Wide, Wide>> ranges;
    ranges.reserve(prefixes.size());
    for (const Prefix* prefix : prefixes)
        ranges.emplace_back(wide(*prefix), wide(*prefix) | (prefix->length == 128 ? 0 : ~Wide{0} >> prefix->length));
    std::ranges::sort(ranges, {}, &std::pair<Wide, Wide>::first);

    std::vector<Wide> edges;
    for (const auto& [first, last] : ranges) {
        if (edges.empty() || first > edges.back()) edges.insert(edges.end(), {first, first});
        if (last == ~Wide{0}) {
            edges.pop_back();
            break;
        }
        edges.back() = std::max(edges.back(), last + 1);
    }
    return edges;
}

Set::Networks write_networks(std::span<const Prefix* const> prefixes, Table& table) {
    constexpr size_t fewest_buckets = 1 << 12, most_buckets = 1 << 21, buckets_per_edge = 16;
    const std::vector<Wide> edges = edges_of(prefixes);
    const uint32_t first_word = word_of(edges.front(), 0);
    const uint32_t extent = (edges.size() % 2 == 0 ? word_of(edges.back(), 0) : UINT32_MAX) - first_word;
    const uint8_t shift =
        std::bit_width(extent / std::clamp(buckets_per_edge * edges.size(), fewest_buckets, most_buckets));

    Words buckets((extent >> shift) + 1);
    uint32_t passed = 0, most_within = 1;
    for (uint32_t bucket = 0; bucket < buckets.size(); ++bucket) {
        while (passed < edges.size() && edges[passed] <= Wide{first_word + (bucket << shift)} << 96) ++passed;
        const uint32_t at_start = passed;
        while (passed < edges.size() && (word_of(edges[passed], 0) - first_word) >> shift == bucket) ++passed;
        buckets[bucket] = 2 * at_start + (passed != at_start);
        most_within = std::max(most_within, passed - at_start);
    }

    Words words;
    for (const Wide edge : edges)
        for (unsigned i = 0; i < prefixes[0]->word_count(); ++i) words.push_back(word_of(edge, i));
    return {put(table, words),
            static_cast<uint32_t>(edges.size()),
            put(table, buckets),
            static_cast<uint32_t>(buckets.size()),
            first_word,
            shift,
            std::bit_floor(most_within)};
}

}  // namespace

Sets::Sets(const Clause& root) {
    Table table;
    collect(root, table);
    const auto maps = std::make_shared<Maps>();
    if (!table.empty())
        maps->push_back({.name = "sets",
                         .type = BPF_MAP_TYPE_ARRAY,
                         .key_size = sizeof(uint32_t),
                         .value_size = static_cast<uint32_t>(table.size()),
                         .max_entries = 1,
                         .is_global_data = true,
                         .data = std::move(table),
                         .frozen = true});
    maps_ = maps;
}

void Sets::collect(const Clause& clause, Table& table) {
    std::visit(
        [&](const auto& form) {
            if constexpr (requires { form.values; }) add(form.values, table);
            if constexpr (requires { form.operands; })
                for (const Clause& operand : form.operands) collect(operand, table);
        },
        clause.form);
}

void Sets::add(const std::vector<Prefix>& prefixes, Table& table) {
    for (const bool is_ip6 : {false, true}) {
        std::vector<const Prefix*> hosts, networks;
        for (const Prefix& prefix : prefixes)
            if (prefix.is_ip6 == is_ip6) (prefix.is_host() ? hosts : networks).push_back(&prefix);
        if (hosts.size() + networks.size() <= longest_inline) continue;

        numbers_[{&prefixes, is_ip6}] = sets_.size();
        Set& set = sets_.emplace_back(Set{is_ip6 ? 4U : 1U});
        if (!hosts.empty()) set.hosts = HostHasher(hosts, networks).write(table);
        if (!networks.empty()) set.networks = write_networks(networks, table);
    }
}

void Sets::add(const std::vector<Range>& ranges, Table& table) {
    if (ranges.size() <= longest_inline) return;
    std::vector<Range> sorted = ranges;
    std::ranges::sort(sorted, {}, &Range::low);
    Words bitmap((UINT16_MAX + 1) / 32);
    for (uint32_t value = 0; const Range& range : sorted)
        for (value = std::max<uint32_t>(value, range.low); value <= range.high; ++value)
            bitmap[value / 32] |= 1U << value % 32;
    numbers_[{&ranges, false}] = sets_.size();
    sets_.push_back({.bitmap_at = put(table, bitmap)});
}

std::optional<uint32_t> Sets::find(const void* values, bool is_ip6) const {
    const auto found = numbers_.find({values, is_ip6});
    return found == numbers_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace weir::filter
