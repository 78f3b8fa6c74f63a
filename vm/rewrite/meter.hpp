// Charges a program's runs to its ledger.
#pragma once

#include "vm/rewrite/ledger.hpp"
#include "vm/verify/survey.hpp"

namespace weir {

struct Metering {
    /// If set, a run starts only while there is allowance left, and otherwise gives this. A tail call's target has
    /// none.
    std::optional<uint32_t> verdict_once_spent;
    /// If set, every run costs this, so that the bill says nothing of its path.
    std::optional<uint64_t> flat_price;
};

/// What one instruction costs: 1, with a helper's price on top, or 0 if a rewrite added it.
uint32_t price_at(const Program& program, const Code& code, Pc pc);

/// The program must have been confined, so that every way out of it is an exit or a tail call.
Program meter(const Surveyed& program, const Metering& metering, const Ledger& ledger);

}  // namespace weir
