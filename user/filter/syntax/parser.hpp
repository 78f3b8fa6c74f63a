#pragma once

#include "user/filter/syntax/tree.hpp"

namespace weir::filter {

/// Parses pcap-filter(7)'s language, and `@FILE`. The tree borrows the text. Throws an `Error` that shows the place.
/// The paths of lists count from `folder`.
Tree parse(std::string_view text, const std::string& folder = {});

}  // namespace weir::filter
