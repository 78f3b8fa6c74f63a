// Compiles a program to run on 8 or 16 packets at once.
#pragma once

#include "vm/jit/executable.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::jit {

struct LaneKernel {
    /// Takes the arrays of a `Batch`, whose count must be a positive multiple of `lanes`. It writes a verdict for each
    /// packet, and a bit in `escaped` that is set if that verdict is void and has to come from the scalar code.
    /// Meanwhile it prefetches the headers of as many `upcoming` packets.
    using Entry = void (*)(const uint8_t* const* data, const uint32_t* captured, const uint32_t* length,
                           uint32_t* verdicts, uint64_t* escaped, size_t count, const uint8_t* const* upcoming);

    Executable code;
    unsigned lanes;
    uint32_t reach;  ///< It reads this many bytes of every packet, however short. At most `Batch::header_window`.
};

/// Nothing, if lanes would be no help.
std::optional<LaneKernel> compile_lanes(const Verified& program, unsigned lanes);

}  // namespace weir::jit
