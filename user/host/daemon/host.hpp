// A running host: the clock, the threads and the carrier round a `Keeper`.
#pragma once

#include "user/capture/stop.hpp"
#include "user/host/custody/settings.hpp"

namespace weir::host {

class Premises;

/// It is given one line of JSON at a time, from any thread.
using LogSink = std::function<void(const std::string& line)>;

/// Serves until it is asked to stop, and then suspends its visits. It throws an `Error` if it cannot start,
/// or needs to start again.
void run_host(const HostSettings& settings, Premises& premises, Stop& stop, const LogSink& log);

}  // namespace weir::host
