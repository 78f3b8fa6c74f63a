#pragma once

#include <string>

#include "tools/traffic/random.hpp"
#include "vm/classic/filter.hpp"

namespace weir::test {

/// In the language of pcap-filter(7), about the hosts and ports that generated traffic has.
std::string random_expression(traffic::Random& random);

/// A valid classic filter, of any of the instructions.
classic::Filter random_filter(traffic::Random& random);

}  // namespace weir::test
