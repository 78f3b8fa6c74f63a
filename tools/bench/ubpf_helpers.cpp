#include "tools/bench/ubpf_helpers.hpp"

#include <linux/bpf.h>

#include <cerrno>

#include "vm/runtime/map.hpp"

namespace weir::bench {

uint64_t ubpf_time_ns = 0;

namespace {

uint8_t* look_up(Map* map, const uint8_t* key) { return map->lookup(key); }

int64_t update(Map* map, const uint8_t* key, const uint8_t* value, uint64_t flags) {
    return map->update(key, value, flags);
}

uint64_t read_clock() { return ubpf_time_ns; }

int64_t load_bytes(const UbpfContext* context, uint32_t offset, uint8_t* to, uint32_t size) {
    if (int64_t{offset} + size > context->data_end - context->data) {
        std::memset(to, 0, size);
        return -EFAULT;
    }
    std::memcpy(to, context->data + offset, size);
    return 0;
}

uint64_t checksum_difference(const uint8_t* from, uint32_t from_size, const uint8_t* to, uint32_t to_size,
                             uint32_t seed) {
    uint64_t sum = seed;
    for (uint32_t at = 0; at < from_size; at += 4) sum += ~load<uint32_t>(from + at);
    for (uint32_t at = 0; at < to_size; at += 4) sum += load<uint32_t>(to + at);
    while (sum >> 32) sum = (sum & UINT32_MAX) + (sum >> 32);
    return sum;
}

uint64_t loop(uint32_t rounds, uint64_t (*callback)(uint64_t, uint64_t), uint64_t data) {
    for (uint32_t round = 0; round < rounds; ++round)
        if (callback(round, data) != 0) return round + 1;
    return rounds;
}

// Nobody reads the ring, from uBPF or from weir, so one record's room is enough.

uint8_t* reserve_record(Map*, uint64_t size) {
    alignas(8) static uint8_t record[4096];
    return size <= sizeof record ? record : nullptr;
}

void release_record() {}

template <class Function>
UbpfHelper helper(bpf_func_id number, Function* function) {
    return {number, reinterpret_cast<void*>(function)};
}

}  // namespace

std::span<const UbpfHelper> ubpf_helpers() {
    static const UbpfHelper helpers[] = {
        helper(BPF_FUNC_map_lookup_elem, look_up),
        helper(BPF_FUNC_map_update_elem, update),
        helper(BPF_FUNC_ktime_get_ns, read_clock),
        helper(BPF_FUNC_skb_load_bytes, load_bytes),
        helper(BPF_FUNC_xdp_load_bytes, load_bytes),
        helper(BPF_FUNC_csum_diff, checksum_difference),
        helper(BPF_FUNC_loop, loop),
        helper(BPF_FUNC_ringbuf_reserve, reserve_record),
        helper(BPF_FUNC_ringbuf_submit, release_record),
        helper(BPF_FUNC_ringbuf_discard, release_record),
    };
    return helpers;
}

}  // namespace weir::bench
