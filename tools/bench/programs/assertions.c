// Programs that differ only in having 16 assertions of one kind, all of which hold.
#include "weir.h"
#include "weir_assert.h"

#define FOUR(check, n) check(n), check(n + 1), check(n + 2), check(n + 3)
#define SIXTEEN(check) FOUR(check, 0), FOUR(check, 4), FOUR(check, 8), FOUR(check, 12)

#define PROGRAM(name, ...)                                                              \
    SEC("xdp") int name(struct xdp_md* context) {                                       \
        __attribute__((unused)) const __u64 length = context->data_end - context->data; \
        __VA_ARGS__;                                                                    \
        return XDP_PASS;                                                                \
    }

/// Each check loads two numbers and compares them, as one of a map's fields would.
struct range {
    volatile __u64 low, high;
} ranges[16];

WEIR_INVARIANT(range, struct range, range->low <= range->high, range->low, range->high);

#define ASSERT(n) weir_assert(ranges[n].low <= ranges[n].high, ranges[n].low, length)
#define PRECONDITION(n) weir_precondition(ranges[n].low <= ranges[n].high, ranges[n].low, length)
#define POSTCONDITION(n) weir_postcondition(ranges[n].low <= ranges[n].high, ranges[n].low, length)
#define PROFILE(n) weir_profile(ranges[n].low <= ranges[n].high, ranges[n].low, length)
#define INVARIANT(n) ({ weir_invariant(range, &ranges[n]); })
#define PROBE(n) ({ weir_probe(length); })

PROGRAM(none)
PROGRAM(assert, SIXTEEN(ASSERT))
PROGRAM(precondition, SIXTEEN(PRECONDITION))
PROGRAM(postcondition, SIXTEEN(POSTCONDITION))
PROGRAM(invariant, SIXTEEN(INVARIANT))
PROGRAM(profile, SIXTEEN(PROFILE))
PROGRAM(probe, SIXTEEN(PROBE))

WEIR_LICENSE;
