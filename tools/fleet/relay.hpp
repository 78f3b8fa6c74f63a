// A link between two ports of loopback, which can be cut.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include "user/capture/descriptor.hpp"

namespace weir::fleet {

/// It passes on each TCP connection that is made to `from`.
class Relay {
public:
    Relay(uint16_t from, uint16_t to);

    /// Like a pulled cable, it tells neither end: what they send is lost.
    void cut() { is_cut_ = true; }
    /// Connections that lost anything are closed.
    void mend() { is_cut_ = false; }
    uint64_t bytes_lost() const { return bytes_lost_; }

private:
    void connect_caller(Descriptor caller, const std::stop_token& stop);
    bool pass(int from, int to, bool& is_damaged);

    uint16_t to_;
    Descriptor listener_;
    std::atomic<bool> is_cut_ = false;
    std::atomic<uint64_t> bytes_lost_ = 0;
    std::jthread thread_;
};

}  // namespace weir::fleet
