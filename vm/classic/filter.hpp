// Classic BPF: the accumulator machine that libpcap compiles to.
#pragma once

#include <cstdint>
#include <vector>

namespace weir::classic {

/// As `struct sock_filter`, with the codes of <linux/filter.h>. The distances are wider than their eight bits, so
/// that a listing which jumps backwards or too far can be held long enough to be refused with the reason.
struct Instruction {
    uint16_t code = 0;
    int32_t jt = 0;
    int32_t jf = 0;
    uint32_t k = 0;
    uint32_t line = 0;  ///< In the listing that it came from, if any.
};

using Filter = std::vector<Instruction>;

}  // namespace weir::classic
