// Has every kind of assertion. Over `six_frames`, the lengths are 45, 46, 45, 47, 46 and 45.
#include "weir.h"
#include "weir_assert.h"

struct books {
    __u64 opened, closed;
} shop;

const volatile bool forgets = false, peeks = false, peeks_openly = false;

WEIR_INVARIANT(books, struct books, books->opened == books->closed, books->opened);

static __noinline int keep_books(int length) {
    weir_invariant(books, &shop);
    weir_precondition(length >= 14);
    ++shop.opened;
    if (forgets && length == 47) return 0;
    ++shop.closed;
    weir_postcondition(shop.closed > 0);
    return 1;
}

SEC("xdp")
int checked(struct xdp_md* context) {
    const int length = context->data_end - context->data;
    weir_probe(length);
    keep_books(length);
    weir_assert(length != 46, length, 40 - length);
    if (!weir_profile(length < 1000)) return XDP_PASS;

    __u8 byte = 0;
    if (!(peeks || peeks_openly) || !weir_read_secret(weir_xdp_frame(context), 42, &byte, 1)) return XDP_PASS;
    if (peeks) weir_assert_secret(byte != 'x', byte);
    if (peeks_openly) weir_assert(byte == 0);
    return XDP_PASS;
}

WEIR_LICENSE;
