#pragma once

#include "user/filter/code/writer.hpp"
#include "user/filter/logic/sets.hpp"

namespace weir::filter {

/// Writes a test of whether the key in `Writer::Scratch::key` is in the set. It uses every register but r6.
void look_up(const Set& set, Writer::Label yes, Writer::Label no, Writer& out);

}  // namespace weir::filter
