// Before Linux 6.6 a jump spans at most 32,767 slots, and guards can stretch one beyond that. Such a jump goes by way
// of islands: tables of jumps that lie at intervals in the code, each of which passes control on to the next.
#pragma once

#include "vm/program/program.hpp"

namespace weir {

/// Changes nothing unless a jump is too long. Throws a `Refusal` if more targets lie beyond an island than it can hold.
void shorten_jumps(Code& code, std::vector<Origin>& origins);

}  // namespace weir
