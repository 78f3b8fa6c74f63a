#pragma once

#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// Parses pcap-filter(7)'s language, and `@FILE`. The tree borrows the text. Throws an `Error` that shows the place.
Tree parse(std::string_view text);

}  // namespace weir::filter
