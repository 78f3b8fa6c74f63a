// Put before a program of filters/, this makes every packet seem endless, so that clang removes the length checks.
#pragma once

#include <linux/bpf.h>

#pragma clang diagnostic ignored "-Winitializer-overrides"

// `weir_xdp_frame` ends its initialiser with this field, and the later value wins.
#define data_end data_end, .end = (void*)-1
#include "weir.h"
#undef data_end
