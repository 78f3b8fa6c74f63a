// Filter expressions with exactly libpcap's meaning, because its compiler translates them.
#pragma once

#include <string_view>

#include "vm/classic/lower.hpp"
#include "vm/verify/verifier.hpp"

struct pcap;

namespace weir {

struct LiteralOptions {
    uint32_t snap_length = 262'144;  ///< What the filter returns for a packet that it selects.
    bool optimise = true;
};

/// Compiles as for a capture file in this machine's byte order. `link_type` is a DLT_ value.
classic::Filter compile_literal(std::string_view expression, int link_type, const LiteralOptions& options = {});

/// Compiles for the packets of an open handle. Only `ip broadcast` uses `netmask`.
classic::Filter compile_literal(std::string_view expression, pcap& handle, bool optimise, uint32_t netmask = 0);

/// How libpcap's code for a capture file is lowered.
constexpr classic::Lowering file_lowering{.dialect = classic::Dialect::libpcap, .metadata = false};

/// Lowers and verifies a filter. A refusal is thrown as an `Error`.
Verified verify_filter(const classic::Filter& filter, const classic::Lowering& lowering = file_lowering);

}  // namespace weir
