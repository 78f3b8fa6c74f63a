#include <linux/bpf.h>

#include <cerrno>
#include <utility>

#include "vm/runtime/maps/hash_table.hpp"
#include "vm/runtime/maps/makers.hpp"

namespace weir {
namespace {

bool evicts(const MapSpec& spec) {
    return spec.type == BPF_MAP_TYPE_LRU_HASH || spec.type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

class Hash final : public Map {
public:
    explicit Hash(const MapSpec& spec)
        : Map(spec, finder(spec, std::make_index_sequence<longest_unrolled_key + 1>())),
          table_(spec.key_size, spec.value_size, spec.max_entries) {}

    void for_each(const Visitor& visit) override {
        for (HashTable::Entry entry = 1; entry < table_.end(); ++entry)
            if (table_.holds(entry))
                visit({table_.key(entry), spec().key_size}, {table_.value(entry), spec().value_size});
    }

    int update(const uint8_t* key, const uint8_t* value, uint64_t flags) override {
        if (!allows(flags)) return -EINVAL;
        const HashTable::Found found = table_.find(words(key));
        if (found.entry != 0) {
            if (flags & BPF_NOEXIST) return -EEXIST;
            const bool in_place = kind().per_cpu || (flags & BPF_F_LOCK);
            const HashTable::Entry entry = in_place ? found.entry : table_.renew(found);
            copy_value(table_.value(entry), value);
            table_.mark_used(entry);
            return 0;
        }
        if (flags & BPF_EXIST) return -ENOENT;
        if (table_.size() == spec().max_entries) {
            if (!evicts(spec())) return -E2BIG;
            table_.evict();
        }
        copy_value(table_.value(table_.insert(words(key))), value);
        return 0;
    }

    int remove(const uint8_t* key) override {
        const HashTable::Found found = table_.find(words(key));
        if (found.entry == 0) return -ENOENT;
        table_.erase(found);
        return 0;
    }

private:
    /// Enough for two IPv6 addresses, their ports, and a little more.
    static constexpr size_t longest_unrolled_key = 48;

    template <size_t fixed_size, bool marks_use>
    static uint8_t* find(Map& map, const uint8_t* key) {
        HashTable& table = static_cast<Hash&>(map).table_;
        const HashTable::Entry entry = table.find(KeyWords<fixed_size>{key, map.spec().key_size}).entry;
        if (entry == 0) return nullptr;
        uint8_t* const value = table.value(entry);
        if (marks_use) table.mark_used(entry);
        return value;
    }

    template <size_t... sizes>
    static Lookup finder(const MapSpec& spec, std::index_sequence<sizes...>) {
        static constexpr Lookup finders[][2] = {{find<sizes, false>, find<sizes, true>}...};
        return finders[spec.key_size < std::size(finders) ? spec.key_size : 0][evicts(spec)];
    }

    const uint8_t* peek(const uint8_t* key) override { return find<0, false>(*this, key); }
    KeyWords<> words(const uint8_t* key) const { return {key, spec().key_size}; }

    HashTable table_;
};

}  // namespace

std::unique_ptr<Map> make_hash(const MapSpec& spec) { return std::make_unique<Hash>(spec); }

}  // namespace weir
