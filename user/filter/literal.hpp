// Filter expressions with exactly libpcap's meaning, because its compiler translates them.
#pragma once

#include <string_view>

#include "user/capture/libpcap.hpp"
#include "vm/base/error.hpp"
#include "vm/classic/lower.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// libpcap's compiler takes time that grows with the square of an expression, and stack that grows with its length.
/// Past either limit, an expression is refused before the compiler sees it.
constexpr size_t max_connectives = 1000;          ///< `and` and `or`, however they are spelt.
constexpr size_t max_expression_size = 64 << 10;  ///< In characters other than white space.
/// Its optimiser is slower still, so a filter with more instructions than this is left as it is.
constexpr size_t max_optimised_size = 10'000;

struct LiteralOptions {
    uint32_t snap_length = max_snap_length;  ///< What the filter returns for a packet that it selects.
    bool optimise = true;
};

/// libpcap's code, or its reason for refusing. The limits above are the caller's to keep.
std::variant<classic::Filter, std::string> try_compile(const std::string& expression, pcap& handle, bool optimise);

/// Compiles as for a capture file in this machine's byte order. `link_type` is a DLT_ value.
classic::Filter compile_literal(std::string_view expression, int link_type, const LiteralOptions& options = {});

/// Compiles for the packets of an open handle.
classic::Filter compile_literal(std::string_view expression, pcap& handle, bool optimise);

/// How libpcap's code for a capture file is lowered.
constexpr classic::Lowering file_lowering{.dialect = classic::Dialect::libpcap, .metadata = false};

/// Lowers and verifies a filter. A refusal is thrown as an `Error`.
Verified verify_filter(const classic::Filter& filter, const classic::Lowering& lowering = file_lowering);

/// What was accepted. A refusal is thrown as an `Error`.
template <class Accepted>
Accepted unless_refused(std::variant<Accepted, Refusal> outcome) {
    if (const auto* refusal = std::get_if<Refusal>(&outcome))
        throw Error("filter instruction " + std::to_string(refusal->origin.instruction), refusal->cause,
                    refusal->remedy);
    return std::get<Accepted>(std::move(outcome));
}

}  // namespace weir
