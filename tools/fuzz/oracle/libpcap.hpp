#pragma once

#include <functional>

#include "vm/classic/filter.hpp"
#include "vm/program/packet.hpp"

namespace weir::fuzz {

using Oracle = std::function<uint32_t(const Packet&)>;

/// libpcap's own interpreter.
Oracle libpcap_running(const classic::Filter& filter);

}  // namespace weir::fuzz
