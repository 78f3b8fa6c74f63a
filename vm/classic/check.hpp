#pragma once

#include <optional>

#include "vm/classic/filter.hpp"
#include "vm/program/program.hpp"

namespace weir::classic {

enum class Dialect : uint8_t {
    /// Linux's rules: no backward jump, no negative offset, no scratch word read before it is written.
    listing,
    /// libpcap's compiler produces all three, so each gets a safe meaning: loops are counted, a negative offset is
    /// past the end, and scratch words start at zero.
    libpcap,
};

/// The first instruction that breaks the classic machine's rules, if any does.
std::optional<Refusal> check(const Filter& filter, Dialect dialect);

}  // namespace weir::classic
