#pragma once

#include "user/agent/images.hpp"

namespace weir::host::visiting {

using agent::changes_in;
using agent::combine;
using agent::entries_for;
using agent::image_in;
using agent::ImageMaker;
using agent::initial_state;
using agent::is_zeros;
using agent::joined;
using agent::largest_image;
using agent::maps_holding;
using agent::set_allowance;

}  // namespace weir::host::visiting
