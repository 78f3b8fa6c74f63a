// A kernel that hardens a program against speculation has two more rules for its stack. These edits keep them, and
// change only r0 to r5, and those only where they are free.
#pragma once

#include "vm/rewrite/editor.hpp"

namespace weir {

/// A helper may fill only stack that has been written.
void clear_buffers(Editor& editor);

/// Linux 6.1 refuses a store of under eight bytes into a slot that holds a spilled register. It takes for one any
/// bounded number that was stored at the slot's start, so ordinary structs and buffers fall foul of that. Afterwards,
/// some bounds may no longer be provable.
void avoid_stores_over_spills(Editor& editor);

}  // namespace weir
