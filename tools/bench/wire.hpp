#pragma once

#include "tools/bench/workshop.hpp"

namespace weir::bench {

/// A veth pair that is up, and carries only what is replayed. It leaves this process in a network namespace of its own.
class Wire {
public:
    static constexpr const char* receiver = "receiver";
    /// tcpdump sees the last packets only when its one-second timer fires, and would lose them if stopped sooner.
    static constexpr std::chrono::milliseconds time_to_drain{1200};

    explicit Wire(const Workshop& workshop);

    /// Sends the capture to `receiver` as fast as it can, and returns the packets sent each second.
    double replay(const std::string& capture, int loops = 1) const;

private:
    const Workshop& workshop_;
};

}  // namespace weir::bench
