// Drops TCP connection attempts beyond a rate. The limit for each source stops one host from using up the limit for
// each destination, which in turn holds against a flood from forged sources.
#include "weir.h"

// Rates are SYNs a second, and a rate of zero is no limit. A burst is how many may come at once.
const volatile __u32 source_rate = 20;
const volatile __u32 source_burst = 40;
const volatile __u32 destination_rate = 10000;
const volatile __u32 destination_burst = 20000;

/// A token bucket, kept as the time at which it will be full again.
struct bucket {
    __u64 full_at_ns;
    __u64 dropped;
};

struct buckets {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 65536);
    __type(key, struct in6_addr);
    __type(value, struct bucket);
};

struct buckets sources SEC(".maps");
struct buckets destinations SEC(".maps");

/// CPUs that race here let a few extra through, which costs less than a lock would during a flood.
static __noinline bool take_token(struct bucket* bucket, __u64 rate, __u64 burst) {
    const __u64 now = bpf_ktime_get_ns();
    const __u64 interval = 1000000000 / rate;
    const __u64 full_at = (bucket->full_at_ns > now ? bucket->full_at_ns : now) + interval;
    if (full_at - now > burst * interval) {
        weir_count(&bucket->dropped, 1);
        return false;
    }
    bucket->full_at_ns = full_at;
    return true;
}

static __always_inline bool admits(struct buckets* buckets, struct in6_addr address, __u32 rate, __u32 burst) {
    if (rate == 0) return true;
    struct bucket* bucket = weir_find_or_add(buckets, &address, &(struct bucket){0});
    return !bucket || take_token(bucket, rate, burst);
}

SEC("xdp")
int limit_syns(struct xdp_md* context) {
    struct weir_packet packet;
    if (!weir_parse(weir_xdp_frame(context), &packet)) return XDP_PASS;
    if ((packet.tcp_flags & (WEIR_SYN | WEIR_ACK)) != WEIR_SYN) return XDP_PASS;

    if (!admits(&sources, packet.flow.src, source_rate, source_burst)) return XDP_DROP;
    if (!admits(&destinations, packet.flow.dst, destination_rate, destination_burst)) return XDP_DROP;
    return XDP_PASS;
}

WEIR_LICENSE;
