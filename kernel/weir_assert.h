// Protective assertions, for programs that run where their author cannot watch. docs/assertions.md is the manual.
//
//     weir_assert(stream->retransmits <= stream->segments, stream->retransmits, stream->segments);
//
// One that fails does not stop the program. It is counted, and the values that follow its condition are kept from its
// first failure. Each gives the truth of its condition, and while that holds it costs only the test.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#define weir_assert(condition, ...) \
    WEIR_CHECK(WEIR_PUBLIC, WEIR_ASSERT, #condition, #__VA_ARGS__, condition, __VA_ARGS__)

/// For the start of a function, and for just before it returns.
#define weir_precondition(condition, ...) \
    WEIR_CHECK(WEIR_PUBLIC, WEIR_PRECONDITION, #condition, #__VA_ARGS__, condition, __VA_ARGS__)
#define weir_postcondition(condition, ...) \
    WEIR_CHECK(WEIR_PUBLIC, WEIR_POSTCONDITION, #condition, #__VA_ARGS__, condition, __VA_ARGS__)

/// For an agent's arrival program, which should move on if it is false: what the agent needs of a host.
#define weir_profile(condition, ...) \
    WEIR_CHECK(WEIR_PUBLIC, WEIR_PROFILE, #condition, #__VA_ARGS__, condition, __VA_ARGS__)

/// Outside any function, states what is always true of a `type`. The condition calls its pointer `name`.
///
///     WEIR_INVARIANT(stream, struct stream, stream->retransmits <= stream->segments);
#define WEIR_INVARIANT(name, type, condition, ...)                                                 \
    static __always_inline void weir_invariant_of_##name(const type* const* weir_kept) {           \
        const type* name = *weir_kept;                                                             \
        WEIR_CHECK(WEIR_PUBLIC, WEIR_INVARIANT, #condition, #__VA_ARGS__, condition, __VA_ARGS__); \
    }                                                                                              \
    typedef type weir_subject_of_##name

/// Checks that invariant of `*pointer` here, and again on every way out of the enclosing block.
#define weir_invariant(name, pointer)                                                                                  \
    const weir_subject_of_##name* const weir_kept_##name __attribute__((cleanup(weir_invariant_of_##name))) = pointer; \
    weir_invariant_of_##name(&weir_kept_##name)

/// Always reports: how often it was reached, when, and its latest values. It reads the clock on the first pass and then
/// on every 256th, since that costs more than all the rest.
#define weir_probe(...) WEIR_PROBE_IN(WEIR_PUBLIC, #__VA_ARGS__, __VA_ARGS__)

/// For what a secret can shape: the condition, a value, or whether it is reached at all. These have a map of their own,
/// which a policy can hold or release, so that the others stay public.
#define weir_assert_secret(condition, ...) \
    WEIR_CHECK(WEIR_SECRET, WEIR_ASSERT, #condition, #__VA_ARGS__, condition, __VA_ARGS__)
#define weir_probe_secret(...) WEIR_PROBE_IN(WEIR_SECRET, #__VA_ARGS__, __VA_ARGS__)

// The rest is how they work.

#define WEIR_PUBLIC ".data.assertions"
#define WEIR_SECRET ".data.secret_assertions"

enum { WEIR_ASSERT, WEIR_PRECONDITION, WEIR_POSTCONDITION, WEIR_INVARIANT, WEIR_PROFILE, WEIR_PROBE };
enum { WEIR_MAX_VALUES = 4, WEIR_PASSES_PER_CLOCK = 256 };

/// Each assertion is a global variable that starts so. Its file, its condition and the names of its values follow as
/// strings, so that it can be read without types. user/object/assertion_records.cpp reads it.
struct weir_record {
    __u16 size;  ///< With the strings.
    __u8 kind;
    __u8 signs;  ///< A bit for each value that is signed.
    __u32 line;
    __u64 count;
    __u64 first_ns;
    __u64 last_ns;
    __u64 values[WEIR_MAX_VALUES];
};

#define WEIR_PADDED(macro, ...) macro(__VA_ARGS__ __VA_OPT__(, ) 0, 0, 0, 0, 0)
#define WEIR_IS_SIGNED(value) ((__typeof__((value) + 0))-1 < 1)
#define WEIR_SIGNS(a, b, c, d, ...) \
    (WEIR_IS_SIGNED(a) | WEIR_IS_SIGNED(b) << 1 | WEIR_IS_SIGNED(c) << 2 | WEIR_IS_SIGNED(d) << 3)
#define WEIR_COUNT(...) (sizeof((__u64[]){0, __VA_ARGS__}) / sizeof(__u64) - 1)
#define WEIR_FIRST_FOUR(a, b, c, d, ...) a, b, c, d

#define WEIR_RECORD(place, which, strings, ...)                                                                     \
    _Static_assert(WEIR_COUNT(__VA_ARGS__) <= WEIR_MAX_VALUES, "an assertion keeps at most 4 values");              \
    static struct {                                                                                                 \
        struct weir_record head;                                                                                    \
        char text[sizeof(__FILE_NAME__ "\0" strings)];                                                              \
    } weir_site SEC(place) = {                                                                                      \
        {.size = sizeof weir_site, .kind = which, .signs = WEIR_PADDED(WEIR_SIGNS, __VA_ARGS__), .line = __LINE__}, \
        __FILE_NAME__ "\0" strings}

#define WEIR_KEEP(...) \
    weir_keep(&weir_site.head, WEIR_COUNT(__VA_ARGS__), (__u64[]){WEIR_PADDED(WEIR_FIRST_FOUR, __VA_ARGS__)})

static __always_inline void weir_keep(struct weir_record* record, unsigned count, const __u64* values) {
#pragma unroll
    for (unsigned index = 0; index < WEIR_MAX_VALUES; ++index)
        if (index < count) record->values[index] = values[index];
}

/// Keeps clang from merging the ends of two assertions, which would blur their lines and mix a secret one with others.
#define WEIR_APART asm volatile("" : : "i"(__COUNTER__))

#define WEIR_CHECK(place, kind, source, names, condition, ...)     \
    ({                                                             \
        WEIR_RECORD(place, kind, source "\0" names, __VA_ARGS__);  \
        const bool weir_holds = (condition);                       \
        if (__builtin_expect(!weir_holds, 0)) {                    \
            if (weir_site.head.count == 0) WEIR_KEEP(__VA_ARGS__); \
            __sync_fetch_and_add(&weir_site.head.count, 1);        \
            WEIR_APART;                                            \
        }                                                          \
        weir_truth(weir_holds);                                    \
    })

/// Unlike a bare value, a call may go unused without a warning.
static __always_inline bool weir_truth(bool holds) { return holds; }

static __always_inline void weir_pass(struct weir_record* record) {
    if (__builtin_expect(record->count % WEIR_PASSES_PER_CLOCK == 0, 0)) {
        record->last_ns = bpf_ktime_get_ns();
        if (record->count == 0) record->first_ns = record->last_ns;
    }
    __sync_fetch_and_add(&record->count, 1);
}

#define WEIR_PROBE_IN(place, names, ...)                         \
    do {                                                         \
        WEIR_RECORD(place, WEIR_PROBE, "\0" names, __VA_ARGS__); \
        WEIR_KEEP(__VA_ARGS__);                                  \
        weir_pass(&weir_site.head);                              \
        WEIR_APART;                                              \
    } while (0)
