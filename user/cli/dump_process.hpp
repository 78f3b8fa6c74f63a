// What `weir dump` changes about its own process, which is no library's business.
#pragma once

#include <string>

#include "user/capture/stop.hpp"

namespace weir::cli {

/// While it lives, SIGINT, SIGTERM and SIGHUP request a stop. One that comes a second or more after the first ends the
/// process, which is the way out when the output is stuck.
class StopOnSignals {
public:
    explicit StopOnSignals(Stop& stop);
    StopOnSignals(const StopOnSignals&) = delete;
    StopOnSignals& operator=(const StopOnSignals&) = delete;
    ~StopOnSignals();

    /// Acts as a first signal does, from any thread. If none lives yet, it applies to the next.
    static void request();
};

/// Keeps a capture file or socket from being given the number of a standard stream that is closed, and with it the
/// messages meant for that stream.
void reserve_standard_streams();

/// Makes a closed pipe and a limit on file size errors of `write`, and disarms the signals that scripts send to
/// tcpdump to have it report or flush.
void ignore_routine_signals();

/// If the process is root, makes it `user` for good, with that user's groups.
void become_user(const std::string& user);

}  // namespace weir::cli
