#pragma once

#include "vm/classic/check.hpp"

namespace weir::classic {

/// libpcap's `protochain` is a loop, and never ends on some packets. A packet is rejected after this many rounds.
constexpr int max_backward_jumps = 64;

struct Lowering {
    Dialect dialect = Dialect::listing;
    /// Whether loads at SKF_AD_OFF read the packet's metadata, as on a socket. If not, they are negative offsets.
    bool metadata = true;
    /// Bytes at the start of the filter's packet that the hook's packet lacks, as on a cooked socket. Offsets and the
    /// length are adjusted. A load that might touch those bytes is refused as unsupported.
    uint32_t hidden_header = 0;
};

/// Checks a filter and translates it for `socket_hook`. The result still has to be verified.
std::variant<Program, Refusal> lower(const Filter& filter, const Lowering& lowering = {});

}  // namespace weir::classic
