// uBPF has no helpers or maps of its own. These are what a careful embedder would write for the programs in filters/:
// plain functions, over weir's maps.
#pragma once

#include <cstdint>
#include <span>

namespace weir::bench {

/// A program's context, at every hook.
struct UbpfContext {
    const uint8_t* data;
    const uint8_t* data_end;
};

/// What the clock helper returns.
extern uint64_t ubpf_time_ns;

struct UbpfHelper {
    int32_t number;  ///< Linux's.
    void* function;
};

std::span<const UbpfHelper> ubpf_helpers();

}  // namespace weir::bench
