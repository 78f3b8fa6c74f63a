// Several hosts' results as one.
#pragma once

#include "user/agent/state.hpp"

namespace weir::agent {

/// The images are in the itinerary's order, which is what `first` and `latest` go by, since hosts' clocks prove
/// nothing. Sums saturate, bytes that are no number are the first host's, and queues are joined. Throws an `Error` if
/// an image is malformed.
MapImage merge_images(const MapTerms& terms, const std::vector<const MapImage*>& images);

}  // namespace weir::agent
