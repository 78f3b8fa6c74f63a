// Charges a program's runs to its ledger.
#pragma once

#include "vm/rewrite/editor.hpp"
#include "vm/rewrite/ledger.hpp"

namespace weir {

struct Metering {
    /// If set, a run starts only while there is allowance left, and otherwise gives this. A tail call's target has
    /// none.
    std::optional<uint32_t> verdict_once_spent;
    /// If set, every run costs this, so that the bill says nothing of its path.
    std::optional<uint64_t> flat_price;
};

/// The program must have been confined, so that every way out of it is an exit or a tail call. The meter may keep its
/// count in one of r6 to r9 that a function never writes, so other edits must leave those alone.
void add_meter(Editor& editor, const Metering& metering, const Ledger& ledger);

}  // namespace weir
