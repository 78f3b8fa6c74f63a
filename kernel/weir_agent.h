// The programs that an agent runs as it comes to a host and as it leaves. See docs/agent-programs.md.
//
//     WEIR_SIFT(streams, flow, stream) { return stream->retransmits > 0; }
//
//     WEIR_DEPARTURE(visit) { return found ? weir_go_to(visit, weir_host("db1")) : WEIR_GO_ON; }
//
// They run in userland, with the maps of the program that takes packets.
#pragma once

#include "weir.h"

enum { WEIR_MAX_NAME = 64, WEIR_MAX_CLONES = 16 };

enum weir_choice {
    WEIR_STAY,   ///< On departure it means the same as the next.
    WEIR_GO_ON,  ///< By the itinerary.
    WEIR_GO_HOME,
    WEIR_GO_TO,  ///< Where `weir_go_to` has said.
};

/// What the host has granted.
enum { WEIR_MAY_DROP = 2, WEIR_MAY_MODIFY = 4, WEIR_MAY_REDIRECT = 8 };
enum { WEIR_PAYLOAD = 1, WEIR_ADDRESSES = 2, WEIR_PORTS = 4 };

/// A host is a number, which can be compared and kept in a map: see `weir_host`. 0 is the owner.
struct weir_visit {
    __u64 host;
    __u64 previous_host;
    __u64 currency;   ///< What the agent has now.
    __u64 allowance;  ///< What it may still spend here.
    __u64 time_ms;    ///< Since 1970, by the host's clock.
    __u64 expires_ms;
    __u64 stay_ms;  ///< On arrival, how long it may stay. On departure, how long it has.
    __u64 packets;  ///< That it has seen here.
    __u64 max_bytes;
    __u32 stage;  ///< Of the itinerary, from 0.
    __u32 stages;
    __u32 detours;   ///< Hosts that it has chosen since it left the itinerary.
    __u32 met;       ///< Other agents.
    __u8 actions;    ///< WEIR_MAY_DROP and so on.
    __u8 secret;     ///< WEIR_PAYLOAD and so on.
    bool is_live;    ///< Otherwise the traffic is a capture.
    bool is_errand;  ///< It is a clone that `weir_go_to` made, and goes home from here.
    __u32 chosen;    ///< How many of `next` are set.
    __u64 next[WEIR_MAX_CLONES];
    char host_name[WEIR_MAX_NAME];  ///< Padded with zeros.
};

/// The host that the roster calls `name`. For a string literal clang works it out, so it costs nothing. Any other must
/// be an array of WEIR_MAX_NAME, in a map or in a variable that is not const.
static __always_inline __u64 weir_host(const char* name) {
    __u64 hash = 0xcbf29ce484222325;  // FNV-1a.
#pragma unroll
    for (int i = 0; i < WEIR_MAX_NAME; ++i) {
        if (name[i] == 0) break;
        hash = (hash ^ (__u8)name[i]) * 0x100000001b3;
    }
    return hash;
}

/// Return its result to make a detour to `host`, after which the itinerary goes on. Each further call sends a clone to
/// another host, and the currency is divided among them. The manifest must name them all.
static __always_inline enum weir_choice weir_go_to(struct weir_visit* visit, __u64 host) {
#pragma unroll  // Each place is then at a fixed offset.
    for (__u32 i = 0; i < WEIR_MAX_CLONES; ++i)
        if (i == visit->chosen) ((volatile __u64*)visit->next)[i] = host;
    ++visit->chosen;
    return WEIR_GO_TO;
}

/// To the host these are XDP programs, whose packet holds their arguments.
static __always_inline void* weir_arguments(const struct xdp_md* context, __u32 size) {
    return weir_peek_bytes(weir_xdp_frame(context), 0, NULL, size);
}

#define WEIR_CHOOSER(when, visit)                                                        \
    static __always_inline enum weir_choice weir_on_##when(struct weir_visit*);          \
    SEC("weir/" #when) int when(struct xdp_md* context) {                                \
        struct weir_visit* const arguments = weir_arguments(context, sizeof *arguments); \
        return arguments ? weir_on_##when(arguments) : WEIR_GO_ON;                       \
    }                                                                                    \
    static __always_inline enum weir_choice weir_on_##when(__attribute__((unused)) struct weir_visit*(visit))

/// Runs before the first packet. With any choice but WEIR_STAY the agent leaves at once, and nothing else runs.
#define WEIR_ARRIVAL(visit) WEIR_CHOOSER(arrival, visit)
/// Runs last, and chooses where the agent goes.
#define WEIR_DEPARTURE(visit) WEIR_CHOOSER(departure, visit)

/// Runs after the stay for each entry of `map`, in the order of the keys' bytes, and says whether to keep it. The map
/// must be declared with `__type`. Its body has pointers to copies of the key and the value, by the names given.
#define WEIR_SIFT(map, its_key, its_value)                                                                   \
    static __always_inline bool weir_keeps_##map(const typeof(*(map).key)*, const typeof(*(map).value)*);    \
    SEC("weir/sifting/" #map) int sift_##map(struct xdp_md* context) {                                       \
        enum { value_offset = (sizeof *(map).key + 7) / 8 * 8 };                                             \
        const void* const entry = weir_arguments(context, value_offset + sizeof *(map).value);               \
        return !entry || weir_keeps_##map(entry, entry + value_offset);                                      \
    }                                                                                                        \
    static __always_inline bool weir_keeps_##map(__attribute__((unused)) const typeof(*(map).key)*(its_key), \
                                                 __attribute__((unused)) const typeof(*(map).value)*(its_value))
