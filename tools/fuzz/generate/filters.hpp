#pragma once

#include <string>

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/classic/filter.hpp"

namespace weir::fuzz {

/// In the language of pcap-filter(7), about the hosts and ports that generated traffic has.
std::string random_expression(Random& random);

/// A valid classic filter, of any of the instructions.
classic::Filter random_filter(Random& random);

}  // namespace weir::fuzz
