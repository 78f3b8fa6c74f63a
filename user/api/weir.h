/* libweir: filters packets, and verifies and runs eBPF programs over them, in this process and without privilege.
 *
 * Errors.   A call that can fail returns WEIR_OK or a negative `weir_status`, and `weir_error` then says why. No call
 *           prints, exits or throws.
 * Buffers.  The library reads only the bytes that it is given, changes none of them, and keeps no pointer to them.
 * Handles.  A call that fails to make one sets it to NULL. They may be freed in any order, and NULL may be freed.
 * Threads.  Any number of threads may use one `weir_filter` or `weir_program` at once. A `weir_instance` and its maps
 *           belong to one thread at a time. Different handles never interfere. */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_VERSION "0.1.0"
#define WEIR_API __attribute__((visibility("default")))

typedef enum weir_status {
    WEIR_OK = 0,
    WEIR_FAILED = -1,      /* An expression, object or policy is malformed, or the system refused something. */
    WEIR_REJECTED = -2,    /* The program could not be proven safe, or breaks the policy. */
    WEIR_UNSUPPORTED = -3, /* The program uses something that weir does not model. */
    WEIR_NO_MEMORY = -4,
    WEIR_MISUSE = -5, /* A null pointer, a wrong size, an unknown flag, or a call that a callback may not make. */
    WEIR_NOT_FOUND = -6,
    WEIR_EXISTS = -7,
    WEIR_FULL = -8,
    WEIR_DENIED = -9 /* The map is constant, or the policy withholds it. */
} weir_status;

/* Why this thread's latest failed call failed. It is safe to print, may have several lines, and lasts until the next
 * call fails. */
WEIR_API const char* weir_error(void);
/* The WEIR_VERSION that the library was built with. */
WEIR_API const char* weir_version(void);

enum weir_flags {
    WEIR_LITERAL = 1,    /* Filters: mean exactly what libpcap does. */
    WEIR_LISTS = 2,      /* Filters: let `host @FILE` and the like read files. */
    WEIR_SWAPPED = 4,    /* Filters: the capture has the other byte order, as `pcap_is_swapped` tells. */
    WEIR_SANDBOX = 8,    /* Programs: check as it runs whatever cannot be proven. */
    WEIR_INTERPRET = 16, /* Filters and instances: make no machine code. */
    WEIR_EAGER = 32      /* Filters: make all machine code now, so that no match allocates or makes a system call. */
};

/* A batch is faster if this many bytes may be read from the start of every packet, however short it is. */
#define WEIR_PADDING 128

/* Packets, as arrays of `count` entries. */
typedef struct weir_batch {
    size_t count;
    const uint8_t* const* data;
    const uint32_t* captured; /* Bytes at `data`. */
    const uint32_t* length;   /* Bytes on the wire. It may be the same array as `captured`. */
    const uint64_t* time_ns;  /* What a program's clock reads, or NULL for 0. Filters ignore it. */
    int is_padded;            /* Nonzero promises WEIR_PADDING. The extra bytes' values do not matter. */
} weir_batch;

/* ---- Filters: expressions of pcap-filter(7) ---- */

typedef struct weir_filter weir_filter;

/* `link_type` is what `pcap_datalink` returns, such as 1 for Ethernet. A host's name is looked up, which can block. */
WEIR_API weir_status weir_filter_compile(weir_filter** filter, const char* expression, int link_type, unsigned flags);
WEIR_API void weir_filter_free(weir_filter* filter);

/* 1 if it selects the packet, and otherwise 0. */
WEIR_API int weir_filter_match(const weir_filter* filter, const void* data, uint32_t captured, uint32_t length);
/* Writes the same for each packet. */
WEIR_API weir_status weir_filter_match_batch(const weir_filter* filter, const weir_batch* batch, uint32_t* matches);

/* What is doubtful about the expression, a line each, or "". It lasts as long as the filter. */
WEIR_API const char* weir_filter_warnings(const weir_filter* filter);
/* How many packets so far had over 8 VLAN tags or 8 IPv6 extension headers. None of them was selected. */
WEIR_API uint64_t weir_filter_too_deep(const weir_filter* filter);

/* ---- Programs: eBPF that is proven safe ---- */

typedef struct weir_program weir_program;

/* Zero is the default of every option, and NULL stands for all the defaults. A list ends with NULL. */
typedef struct weir_program_options {
    const char* program;    /* Which one, if the object has several. */
    const char* hook;       /* "xdp", "tc", "socket" or "cgroup", if the object does not say. */
    const char* policy;     /* The TOML text of a policy to hold it to. */
    const char* const* set; /* NAME=VALUE for global variables, constants included. */
    unsigned flags;
} weir_program_options;

/* These load a program and verify it, with all that its tail calls can reach. A file is an object from
 * `clang -target bpf`, a classic listing, eBPF assembly or bytecode. Bytes in memory are an object. */
WEIR_API weir_status weir_program_open(weir_program** program, const char* path, const weir_program_options* options);
WEIR_API weir_status weir_program_read(weir_program** program, const void* object, size_t size,
                                       const weir_program_options* options);
WEIR_API void weir_program_free(weir_program* program);

/* Its strings last as long as the program. */
typedef struct weir_program_info {
    const char* name;
    const char* hook;
    uint64_t max_instructions; /* A proven bound on what one packet can cost. */
    uint32_t drop_verdict;     /* Such as XDP_DROP. */
} weir_program_info;

WEIR_API weir_program_info weir_program_describe(const weir_program* program);

/* ---- Instances: a program with maps of its own, which runs on Ethernet frames ---- */

typedef struct weir_instance weir_instance;

typedef struct weir_instance_options {
    /* These are called during a run. They must return, and may not use or free that instance. */
    void (*on_event)(void* user, const char* map, const void* event, size_t size); /* Ring buffers and perf arrays. */
    void (*on_print)(void* user, const char* text);                                /* bpf_printk, made printable. */
    void* user;

    uint64_t seed;              /* For bpf_get_prandom_u32. */
    const char* const* helper;  /* NAME=RESULT or NAME=RESULT:HEX, for helpers that need a network stack. */
    const char* recipient;      /* Show the maps that the policy releases to this name. */
    const char* const* approve; /* Show these maps, which the policy holds for approval. */
    unsigned flags;
} weir_instance_options;

WEIR_API weir_status weir_instance_create(weir_instance** instance, const weir_program* program,
                                          const weir_instance_options* options);
WEIR_API void weir_instance_free(weir_instance* instance);

typedef struct weir_result {
    uint32_t verdict;
    /* The frame as the program left it: the caller's own bytes, or a copy that lasts until the next run. */
    const uint8_t* data;
    uint32_t captured;
    uint32_t length;
} weir_result;

WEIR_API weir_status weir_instance_run(weir_instance* instance, const void* data, uint32_t captured, uint32_t length,
                                       uint64_t time_ns, weir_result* result);
/* Runs the packets in order, and writes a verdict for each. If one fails, those before it have run. */
WEIR_API weir_status weir_instance_run_batch(weir_instance* instance, const weir_batch* batch, uint32_t* verdicts);

/* All zero without a policy or the sandbox. */
typedef struct weir_usage {
    uint64_t instructions; /* Charged under the policy. */
    uint64_t skipped;      /* Packets that came once its allowance was spent. */
    uint64_t stopped;      /* Packets whose run a guard ended. */
} weir_usage;

WEIR_API weir_status weir_instance_usage(weir_instance* instance, weir_usage* usage);

/* A global variable, by its name in C. `size` must be its size. */
WEIR_API weir_status weir_variable_get(weir_instance* instance, const char* name, void* value, size_t size);
WEIR_API weir_status weir_variable_set(weir_instance* instance, const char* name, const void* value, size_t size);

/* ---- Maps: they last as long as their instance ---- */

typedef struct weir_map weir_map;

/* These give the maps that hold data, and not those of events, programs or other maps. `index` counts from 0 until
 * WEIR_NOT_FOUND. */
WEIR_API weir_status weir_map_named(weir_map** map, weir_instance* instance, const char* name);
WEIR_API weir_status weir_map_at(weir_map** map, weir_instance* instance, size_t index);

typedef struct weir_map_info {
    const char* name;
    const char* type; /* As bpftool has it, such as "hash". A per-CPU map has one value for each key. */
    uint32_t key_size;
    uint32_t value_size;
    uint32_t max_entries;
} weir_map_info;

WEIR_API weir_map_info weir_map_describe(const weir_map* map);

enum weir_set_mode { WEIR_SET_ANY = 0, WEIR_SET_NEW = 1, WEIR_SET_EXISTING = 2 };

/* The sizes must be the map's. A queue or a stack has no key, and these peek, push and pop. */
WEIR_API weir_status weir_map_get(weir_map* map, const void* key, size_t key_size, void* value, size_t value_size);
WEIR_API weir_status weir_map_set(weir_map* map, const void* key, size_t key_size, const void* value, size_t value_size,
                                  unsigned mode);
WEIR_API weir_status weir_map_delete(weir_map* map, const void* key, size_t key_size);

enum weir_visit { WEIR_CONTINUE = 0, WEIR_STOP = 1, WEIR_DELETE = 2 };

/* Calls `visit` for each entry. That returns a `weir_visit`, and may read the instance's maps but not change them or
 * run it. The entries for which it returns WEIR_DELETE are deleted at the end. */
WEIR_API weir_status weir_map_for_each(weir_map* map, int (*visit)(void* user, const void* key, const void* value),
                                       void* user);

#ifdef __cplusplus
}
#endif

#endif
