// The helpers that take a map.

#include "vm/runtime/helpers/implementation.hpp"
#include "vm/runtime/maps/ring.hpp"

namespace weir::helpers {
namespace {

const uint8_t* lookup_index(Map& map, uint32_t index) { return map.lookup(reinterpret_cast<const uint8_t*>(&index)); }

const void* lookup(Map& map, const uint8_t* key, Environment& environment) {
    const uint8_t* const value = map.lookup(key);
    if (value && map.kind().element == MapKind::Element::map) return environment.maps.at(load<MapIndex>(value));
    return value;
}

const void* lookup_on_cpu(Map& map, const uint8_t* key, uint32_t cpu) {
    return cpu == 0 && map.kind().per_cpu ? map.lookup(key) : nullptr;
}

int update(Map& map, const uint8_t* key, const uint8_t* value, uint64_t flags) { return map.update(key, value, flags); }
int erase(Map& map, const uint8_t* key) { return map.remove(key); }
int push(Map& queue, const uint8_t* value, uint64_t flags) { return queue.update(nullptr, value, flags); }

int peek(Map& queue, uint8_t* to) {
    const uint8_t* const value = queue.lookup(nullptr);
    value ? std::memcpy(to, value, queue.spec().value_size) : std::memset(to, 0, queue.spec().value_size);
    return value ? 0 : -ENOENT;
}

int pop(Map& queue, uint8_t* to) {
    peek(queue, to);
    return queue.remove(nullptr);
}

/// Says whether the program is to return, so that the next can run.
bool tail_call(Frame&, Map& programs, uint32_t index, Environment& environment) {
    const uint8_t* const program = lookup_index(programs, index);
    if (!program || environment.tail_calls_made == max_tail_calls) return false;
    ++environment.tail_calls_made;
    environment.next_program = load<uint32_t>(program);
    return true;
}

/// The low bits of `flags` are the verdict if the key is missing.
uint64_t redirect_by_map(Map& map, uint32_t key, uint64_t flags) {
    constexpr uint64_t fallback = XDP_DROP | XDP_PASS | XDP_TX;
    const bool holds_devices = map.spec().type == BPF_MAP_TYPE_DEVMAP || map.spec().type == BPF_MAP_TYPE_DEVMAP_HASH;
    if (flags & ~(fallback | (holds_devices ? BPF_F_BROADCAST | BPF_F_EXCLUDE_INGRESS : 0))) return XDP_ABORTED;
    return (flags & BPF_F_BROADCAST) || lookup_index(map, key) ? uint64_t{XDP_REDIRECT} : flags & fallback;
}

/// The upper half of `flags` is how much of the packet to append. Every place of the array has a reader.
int output_event(Frame& frame, Map& map, uint64_t flags, const uint8_t* data, uint64_t size, Environment& environment) {
    if (flags & ~(BPF_F_CTXLEN_MASK | BPF_F_INDEX_MASK)) return -EINVAL;
    const uint64_t packet_bytes = flags >> 32, index = flags & BPF_F_INDEX_MASK;
    if (packet_bytes > frame.bytes().size()) return -EFAULT;
    if (index != BPF_F_CURRENT_CPU && index != 0 && index >= map.spec().max_entries) return -E2BIG;
    if (!environment.options.on_event) return 0;
    environment.event.assign(data, data + size);
    environment.event.insert(environment.event.end(), frame.bytes().data(), frame.bytes().data() + packet_bytes);
    environment.options.on_event(map.spec(), environment.event);
    return 0;
}

int output_record(Map& map, const uint8_t* data, uint64_t size, uint64_t flags, Environment& environment) {
    if (flags & ~uint64_t{BPF_RB_NO_WAKEUP | BPF_RB_FORCE_WAKEUP}) return -EINVAL;
    auto& ring = static_cast<Ring&>(map);
    uint8_t* const record = ring.reserve(size);
    if (!record) return -EAGAIN;
    std::copy_n(data, size, record);
    ring.commit(record, false, environment.options);
    return 0;
}

uint8_t* reserve(Map& ring, uint64_t size, uint64_t flags) {
    return flags == 0 ? static_cast<Ring&>(ring).reserve(size) : nullptr;
}

template <bool discard>
int commit(uint8_t* record, Environment& environment) {
    static_cast<Ring*>(environment.maps.at(Ring::owner_of(record)))->commit(record, discard, environment.options);
    return 0;
}

uint64_t query(Map& map, uint64_t what) {
    const auto& ring = static_cast<Ring&>(map);
    switch (what) {
    case BPF_RB_AVAIL_DATA: return ring.producer_position() - ring.consumer_position();
    case BPF_RB_RING_SIZE: return ring.spec().max_entries;
    case BPF_RB_CONS_POS: return ring.consumer_position();
    case BPF_RB_PROD_POS: return ring.producer_position();
    default: return 0;
    }
}

constexpr Implementation map_table[] = {
    {BPF_FUNC_map_lookup_elem, adapted<lookup>},
    {BPF_FUNC_map_lookup_percpu_elem, adapted<lookup_on_cpu>},
    {BPF_FUNC_map_update_elem, adapted<update>},
    {BPF_FUNC_map_delete_elem, adapted<erase>},
    {BPF_FUNC_map_push_elem, adapted<push>},
    {BPF_FUNC_map_peek_elem, adapted<peek>},
    {BPF_FUNC_map_pop_elem, adapted<pop>},
    {BPF_FUNC_tail_call, adapted<tail_call>},
    {BPF_FUNC_redirect_map, adapted<redirect_by_map>},
    {BPF_FUNC_perf_event_output, adapted<output_event>},
    {BPF_FUNC_ringbuf_output, adapted<output_record>},
    {BPF_FUNC_ringbuf_reserve, adapted<reserve>},
    {BPF_FUNC_ringbuf_submit, adapted<commit<false>>},
    {BPF_FUNC_ringbuf_discard, adapted<commit<true>>},
    {BPF_FUNC_ringbuf_query, adapted<query>},
};

}  // namespace

Table for_maps() { return map_table; }

}  // namespace weir::helpers
