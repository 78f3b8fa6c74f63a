#include "user/hook/kernel_maps.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>

#include "user/hook/kernel_error.hpp"
#include "user/hook/kernel_types.hpp"

namespace weir {
namespace {

unsigned possible_cpus() {
    const int count = libbpf_num_possible_cpus();
    if (count < 0) throw system_error("/sys/devices/system/cpu/possible", -count);
    return count;
}

/// A value as `bpf()` passes it: one copy for each CPU if the map has that many, each padded to whole words.
class ValueBuffer {
public:
    explicit ValueBuffer(const MapSpec& map)
        : size_(map.value_size),
          stride_((size_ + 7) / 8),
          per_cpu_(map_kind(map.type)->per_cpu),
          words_(stride_ * (per_cpu_ ? possible_cpus() : 1)) {}

    void* data() { return words_.data(); }
    void put(Bytes value, unsigned cpu) { std::memcpy(&words_[per_cpu_ ? cpu * stride_ : 0], value.data(), size_); }
    Bytes sum() {
        for (size_t i = stride_; i < words_.size(); ++i) words_[i % stride_] += words_[i];
        return {reinterpret_cast<const uint8_t*>(words_.data()), size_};
    }

private:
    size_t size_;
    size_t stride_;
    bool per_cpu_;
    std::vector<uint64_t> words_;
};

std::string kernel_name(std::string name) {
    std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c) && c != '.'; }, '_');
    return name;
}

}  // namespace

KernelMaps::KernelMaps(const MapStore& contents, unsigned cpu) : specs_(contents.specs()), numbers_(specs_.size(), -1) {
    // A map of maps is made from a specimen of its members, so it comes second.
    for (const bool is_outer : {false, true})
        for (MapIndex index = 0; index < specs_.size(); ++index)
            if (map_kind(specs_[index].type) && specs_[index].inner.has_value() == is_outer) create(index);
    for (MapIndex index = 0; index < specs_.size(); ++index) {
        if (!contents.at(index)) continue;
        fill(index, contents, cpu);
        if (const int result = specs_[index].frozen ? bpf_map_freeze(numbers_[index]) : 0; result < 0)
            throw kernel_error("freezing map " + specs_[index].name, -result);
    }
}

void KernelMaps::create(MapIndex index) {
    const MapSpec& map = specs_[index];
    const KernelMapTypes types = map.lock_offset ? load_lock_types(map) : KernelMapTypes{};
    bpf_map_create_opts options{};
    options.sz = sizeof options;
    // These two flags limit only the descriptor, which weir needs both to fill and to read.
    options.map_flags = (map.flags & ~(BPF_F_RDONLY | BPF_F_WRONLY)) | (map.frozen ? BPF_F_RDONLY_PROG : 0);
    options.inner_map_fd = map.inner ? numbers_[*map.inner] : 0;
    options.btf_fd = types.btf ? types.btf.get() : 0;
    options.btf_key_type_id = types.key;
    options.btf_value_type_id = types.value;
    const bool one_for_each_cpu = map.type == BPF_MAP_TYPE_PERF_EVENT_ARRAY && map.max_entries == 0;
    const int result = bpf_map_create(static_cast<bpf_map_type>(map.type), kernel_name(map.name).c_str(), map.key_size,
                                      map.value_size, one_for_each_cpu ? possible_cpus() : map.max_entries, &options);
    if (result < 0) throw kernel_error("creating map " + map.name, -result, "check its sizes and flags");
    numbers_[index] = owned_.emplace_back(result).get();
}

void KernelMaps::fill(MapIndex index, const MapStore& contents, unsigned cpu) const {
    Map& map = *contents.at(index);
    const MapSpec& spec = specs_[index];
    if (spec.inner) {
        for (const MapStore::Member& member : contents.members(map))
            set_member(index, member.key, numbers_[&contents.named(member.name)->spec() - specs_.data()]);
        return;
    }
    if (!(map_kind(spec.type)->uses & (updates | queues | redirects))) return;

    ValueBuffer buffer(spec);
    const auto copy = [&](Bytes key, Bytes value) {
        buffer.put(value, cpu);
        update(index, key, buffer.data());
    };
    const bool starts_as_zeros = spec.type == BPF_MAP_TYPE_ARRAY || spec.type == BPF_MAP_TYPE_PERCPU_ARRAY;
    std::vector<std::vector<uint8_t>> top_first;
    map.for_each([&](Bytes key, Bytes value) {
        if (spec.type == BPF_MAP_TYPE_STACK)
            top_first.emplace_back(value.begin(), value.end());
        else if (!starts_as_zeros || std::ranges::any_of(value, std::identity()))
            copy(key, value);
    });
    for (; !top_first.empty(); top_first.pop_back()) copy({}, top_first.back());
}

void KernelMaps::update(MapIndex index, Bytes key, const void* value) const {
    const int result = bpf_map_update_elem(numbers_[index], key.empty() ? nullptr : key.data(), value, BPF_ANY);
    if (result >= 0) return;
    const bool names_things = map_kind(specs_[index].type)->uses & redirects;
    throw kernel_error("filling map " + specs_[index].name, -result,
                       names_things ? "its values must name interfaces, CPUs or sockets that exist there" : "");
}

void KernelMaps::set_member(MapIndex outer, Bytes key, int descriptor) const { update(outer, key, &descriptor); }

void KernelMaps::for_each(MapIndex index, const Map::Visitor& visit) const {
    const MapSpec& spec = specs_[index];
    const int map = numbers_[index];
    const auto found = [&](int result) {
        if (result < 0 && result != -ENOENT) throw kernel_error("reading map " + spec.name, -result);
        return result == 0;
    };
    ValueBuffer value(spec);
    if (map_kind(spec.type)->uses & queues) {
        while (found(bpf_map_lookup_and_delete_elem(map, nullptr, value.data()))) visit({}, value.sum());
        return;
    }
    std::vector<uint8_t> key(spec.key_size);
    for (const void* last = nullptr; found(bpf_map_get_next_key(map, last, key.data())); last = key.data())
        if (found(bpf_map_lookup_elem(map, key.data(), value.data()))) visit(key, value.sum());
}

}  // namespace weir
