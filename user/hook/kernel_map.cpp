#include "user/hook/kernel_map.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <algorithm>

#include "user/hook/kernel_error.hpp"
#include "user/object/field.hpp"

namespace weir {
namespace {

constexpr size_t batch_bytes = 256 << 10;

const void* key_pointer(Bytes key) { return key.empty() ? nullptr : key.data(); }

}  // namespace

unsigned possible_cpus() {
    const int count = libbpf_num_possible_cpus();
    if (count < 0) throw system_error("/sys/devices/system/cpu/possible", -count);
    return count;
}

KernelMap::KernelMap(const MapSpec& spec, int descriptor, const Types* types)
    : spec_(spec), descriptor_(descriptor), copies_(1), stride_(spec.value_size) {
    if (!map_kind(spec.type)->per_cpu) return;
    copies_ = possible_cpus();
    stride_ = Map::padded(spec.value_size);
    if (const TypeId type = value_format(types, spec).type)
        find_counters(*types, type, 0);
    else
        for (uint32_t offset = 0; offset < stride_; offset += 8) counters_.push_back({offset, 8});
}

void KernelMap::find_counters(const Types& types, TypeId type, uint32_t offset) {
    const object::Field field{types, type};
    const BtfType& plain = field.type();
    if (plain.kind == BtfType::Kind::integer && field.is_word() && !field.is_big_endian())
        counters_.push_back({offset, plain.size});
    if (plain.kind == BtfType::Kind::array && !field.is_string())
        for (uint32_t i = 0; i < plain.count; ++i)
            find_counters(types, plain.target, offset + i * types[plain.target].size);
    if (plain.kind == BtfType::Kind::structure)
        for (const Member& member : plain.members)
            if (member.bit_size == 0) find_counters(types, member.type, offset + member.bit_offset / 8);
}

/// What does not add up, such as a name or an address, is that of the first CPU that has any value.
Bytes KernelMap::sum(uint8_t* copies) const {
    const std::span total(copies, spec_.value_size);
    for (const uint8_t* copy = copies + stride_; copy < copies + copies_ * stride_; copy += stride_) {
        if (std::ranges::none_of(total, std::identity())) {
            std::memcpy(copies, copy, stride_);
            continue;
        }
        for (const auto [offset, size] : counters_) {
            uint64_t left = 0;
            uint64_t right = 0;
            std::memcpy(&left, copies + offset, size);
            std::memcpy(&right, copy + offset, size);
            left += right;
            std::memcpy(copies + offset, &left, size);
        }
    }
    return total;
}

bool KernelMap::found(int result) const {
    if (result < 0 && result != -ENOENT) throw kernel_error("reading map " + spec_.name, -result);
    return result == 0;
}

std::optional<std::vector<uint8_t>> KernelMap::get(Bytes key) const {
    std::vector<uint8_t> value(copies_ * stride_);
    if (!found(bpf_map_lookup_elem(descriptor_, key_pointer(key), value.data()))) return std::nullopt;
    value.resize(sum(value.data()).size());
    return value;
}

void KernelMap::set(Bytes key, Bytes value, unsigned cpu) const {
    // In a device or CPU map, the second word is a descriptor of this process, for a program that would then run.
    const bool names_things = map_kind(spec_.type)->uses & redirects;
    if (names_things && value.size() >= 8 && load<int32_t>(&value[4]) > 0)
        throw Error("map " + spec_.name, "the entry names a program, which weir has not checked", "leave that field 0");
    std::vector<uint8_t> copies(copies_ * stride_);
    std::ranges::copy(value, &copies[copies_ > 1 ? cpu * stride_ : 0]);
    const int code = -bpf_map_update_elem(descriptor_, key_pointer(key), copies.data(), BPF_ANY);
    if (code == E2BIG || code == ENOSPC)
        throw Error("map " + spec_.name, "the entry does not fit",
                    fmt::format("its max_entries is {}", spec_.max_entries));
    if (code != 0)
        throw kernel_error("filling map " + spec_.name, code,
                           names_things ? "its values must name interfaces, CPUs or sockets that exist there" : "");
}

bool KernelMap::erase(Bytes key) const {
    std::vector<uint8_t> zeros(spec_.value_size);
    if (map_kind(spec_.type)->uses & queues)
        return found(bpf_map_lookup_and_delete_elem(descriptor_, nullptr, zeros.data()));
    if (!is_array(spec_)) return found(bpf_map_delete_elem(descriptor_, key.data()));
    if (!get(key)) return false;
    set(key, zeros);
    return true;
}

void KernelMap::for_each(const Map::Visitor& visit) const {
    const uint16_t uses = map_kind(spec_.type)->uses;
    if (!(uses & queues)) return (uses & updates) ? read_in_batches(visit) : read_singly(visit);
    std::vector<uint8_t> value(stride_);
    while (found(bpf_map_lookup_and_delete_elem(descriptor_, nullptr, value.data()))) visit({}, value);
}

/// Besides being faster, this does not start again when a program deletes the key that it has reached.
void KernelMap::read_in_batches(const Map::Visitor& visit) const {
    const size_t value_size = copies_ * stride_;
    size_t room = std::clamp<size_t>(batch_bytes / (spec_.key_size + value_size), 1, spec_.max_entries);
    std::vector<uint8_t> keys;
    std::vector<uint8_t> values;
    std::vector<uint8_t> position(std::max<size_t>(spec_.key_size, sizeof(uint64_t)));
    void* from = nullptr;
    for (bool has_more = true; has_more;) {
        keys.resize(room * spec_.key_size);
        values.resize(room * value_size);
        uint32_t count = room;
        const int result =
            bpf_map_lookup_batch(descriptor_, from, position.data(), keys.data(), values.data(), &count, nullptr);
        if (result == -ENOSPC) {  // A hash table gives only whole buckets.
            room *= 2;
            continue;
        }
        has_more = found(result);
        from = position.data();
        for (size_t i = 0; i < count; ++i)
            visit({&keys[i * spec_.key_size], spec_.key_size}, sum(&values[i * value_size]));
    }
}

void KernelMap::read_singly(const Map::Visitor& visit) const {
    std::vector<uint8_t> key(spec_.key_size);
    for (const void* last = nullptr; found(bpf_map_get_next_key(descriptor_, last, key.data())); last = key.data())
        if (const auto value = get(key)) visit(key, *value);
}

}  // namespace weir
