#include "weir_agent.h"

#define MAP(name, kind, entries, of)  \
    struct {                          \
        __uint(type, kind);           \
        __uint(max_entries, entries); \
        __type(key, __u32);           \
        __type(value, of);            \
    } name SEC(".maps")

MAP(total, BPF_MAP_TYPE_PERCPU_ARRAY, 1, __u64);
MAP(trip, BPF_MAP_TYPE_ARRAY, 1, __u64);
MAP(lengths, BPF_MAP_TYPE_HASH, 64, __u64);
MAP(heard, BPF_MAP_TYPE_HASH, 64, __u64);
MAP(told, BPF_MAP_TYPE_ARRAY, 1, struct weir_visit);
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 65536);
} events SEC(".maps");

const volatile __u32 on_arrival, on_departure, shortest, talks, repeats;
char first[WEIR_MAX_NAME], second[WEIR_MAX_NAME];

static __always_inline void add(void* map, __u32 key, __u64 amount) {
    __u64* count = weir_find_or_add(map, &key, &(__u64){0});
    if (count) weir_count(count, amount);
}

SEC("xdp")
int count(struct xdp_md* context) {
    __u32 length = bpf_xdp_get_buff_len(context);
    add(&total, 0, 1);
    add(&trip, 0, 1);
    add(&lengths, length, 1);
    if (talks) bpf_ringbuf_output(&events, &length, sizeof length, 0);
    return XDP_PASS;
}

static __always_inline enum weir_choice choose(struct weir_visit* visit, __u32 choice) {
    bpf_map_update_elem(&told, &(__u32){0}, visit, BPF_ANY);
    if (choice != WEIR_GO_TO) return choice;
    if (visit->host == weir_host("b")) return WEIR_GO_HOME;
    weir_go_to(visit, weir_host(first));
    return second[0] ? weir_go_to(visit, weir_host(second)) : WEIR_GO_TO;
}

WEIR_ARRIVAL(visit) { return choose(visit, on_arrival); }
WEIR_DEPARTURE(visit) { return choose(visit, on_departure); }
WEIR_SIFT(lengths, length, count) {
    if (repeats) add(&heard, *length, *count);
    return *length >= shortest;
}
WEIR_SIFT(heard, length, count) {
    if (!repeats) add(&trip, 0, *count * 1000);
    return true;
}

WEIR_LICENSE;
