// The programs behind `weir dump --hook`. One copies a selected packet before anything else at the hook can change it,
// and the other adds the verdict and sends both to userland.
#pragma once

#include "user/attach/dispatcher.hpp"
#include "user/attach/program_sets.hpp"

namespace weir::attach {

/// What comes before each packet in the ring.
struct TraceHeader {
    uint64_t time_ns;  ///< By the monotonic clock.
    Outcome outcome;
    uint32_t length;
    uint32_t captured;
    uint16_t tag_type;  ///< In network byte order, or 0, of a VLAN tag that the kernel has taken out.
    uint16_t tag;
    uint32_t is_egress;
};

struct TraceCounts {
    uint64_t lost;
    uint64_t too_deep;
};

/// Tracers may share these two maps.
constexpr const char* trace_ring = "weir_packets";
constexpr const char* trace_counts = "weir_counts";

/// `ring_size` is a power of two. Unless `is_immediate`, the ring's reader is not woken for a few packets, and
/// must look for them by itself.
ProgramSet tracer_programs(const Expression& expression, const HookPlace& place, uint32_t snap_length,
                           uint32_t ring_size, bool is_immediate);

}  // namespace weir::attach
