#include <linux/bpf.h>

#include <cerrno>
#include <utility>

#include "vm/runtime/maps/makers.hpp"
#include "vm/runtime/maps/pages.hpp"

namespace weir {
namespace {

class Array : public Map {
public:
    explicit Array(const MapSpec& spec, Lookup look_up = find)
        : Map(spec, look_up), values_(spec.max_entries * value_stride()) {}

    void for_each(const Visitor& visit) override {
        for (uint32_t index = 0; index < spec().max_entries; ++index) {
            const auto* key = reinterpret_cast<const uint8_t*>(&index);
            if (const uint8_t* value = lookup(key)) visit({key, sizeof index}, {value, spec().value_size});
        }
    }

    int update(const uint8_t* key, const uint8_t* value, uint64_t flags) override {
        if (!allows(flags & ~BPF_F_LOCK)) return -EINVAL;
        uint8_t* const place = find(*this, key);
        if (!place) return -E2BIG;
        if (flags & BPF_NOEXIST) return -EEXIST;
        if (!allows(flags)) return -EINVAL;
        copy_value(place, value);
        return 0;
    }

    int remove(const uint8_t*) override { return -EINVAL; }
    uint8_t* values() override { return values_.data(); }

protected:
    static uint8_t* find(Map& map, const uint8_t* key) {
        const auto index = load<uint32_t>(key);
        if (index >= map.spec().max_entries) return nullptr;
        return static_cast<Array&>(map).values_.data() + index * map.value_stride();
    }

private:
    Pages values_;
};

class SparseArray final : public Array {
public:
    explicit SparseArray(const MapSpec& spec) : Array(spec, find_filled), filled_(spec.max_entries) {}

    int update(const uint8_t* key, const uint8_t* value, uint64_t flags) override {
        if (!redirects() && flags != BPF_ANY) return -EINVAL;
        const bool is_new_socket = spec().type == BPF_MAP_TYPE_XSKMAP && !lookup(key);
        const int error = Array::update(key, value, is_new_socket && flags == BPF_NOEXIST ? uint64_t{BPF_ANY} : flags);
        if (error == 0) filled(key) = true;
        return error;
    }

    int remove(const uint8_t* key) override {
        if (!find(*this, key)) return redirects() ? -EINVAL : -E2BIG;
        return std::exchange(filled(key), false) || redirects() ? 0 : -ENOENT;
    }

    uint8_t* values() override { return nullptr; }

private:
    static uint8_t* find_filled(Map& map, const uint8_t* key) {
        uint8_t* const value = find(map, key);
        return value && static_cast<SparseArray&>(map).filled(key) ? value : nullptr;
    }

    bool redirects() const { return kind().uses & MapUse::redirects; }
    bool& filled(const uint8_t* key) const { return filled_.data<bool>()[load<uint32_t>(key)]; }

    Pages filled_;
};

}  // namespace

std::unique_ptr<Map> make_array(const MapSpec& spec) { return std::make_unique<Array>(spec); }
std::unique_ptr<Map> make_sparse_array(const MapSpec& spec) { return std::make_unique<SparseArray>(spec); }

}  // namespace weir
