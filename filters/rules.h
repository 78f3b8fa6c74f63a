// The maps that blocklist.c reads and tripwire.c fills.
#pragma once

#include "weir.h"

struct ipv4_prefix {
    __u32 length;
    __be32 address;
};

struct ipv6_prefix {
    __u32 length;
    struct in6_addr address;
};

struct rule {
    __u64 allow;  ///< Not zero for an exception.
    __u64 packets;
};

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(max_entries, 65536);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, struct ipv4_prefix);
    __type(value, struct rule);
} ipv4_rules SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(max_entries, 65536);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, struct ipv6_prefix);
    __type(value, struct rule);
} ipv6_rules SEC(".maps");
