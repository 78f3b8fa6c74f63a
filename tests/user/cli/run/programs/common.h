#pragma once

#include <linux/pkt_cls.h>

#include "weir.h"

#define MAP(name, kind, entries, key_type, value_type) \
    struct {                                           \
        __uint(type, BPF_MAP_TYPE_##kind);             \
        __uint(max_entries, entries);                  \
        __type(key, key_type);                         \
        __type(value, value_type);                     \
    } name SEC(".maps")

#define QUEUE(name, kind, entries)         \
    struct {                               \
        __uint(type, BPF_MAP_TYPE_##kind); \
        __uint(max_entries, entries);      \
        __type(value, __u32);              \
    } name SEC(".maps")

#define DATA(context) ((void*)(long)(context)->data)
#define END(context) ((void*)(long)(context)->data_end)
