#pragma once

#include "user/filter/logic/meaning.hpp"

namespace weir::filter {

/// What the packet's headers hold, and how each part of the expression fares, in lines. Every answer comes from
/// running the code that the filter is made of, so the two cannot disagree.
std::string explain(const Parsed& parsed, const Source& source, const Packet& packet);

}  // namespace weir::filter
