#pragma once

#include <atomic>
#include <chrono>

#include "user/capture/descriptor.hpp"

namespace weir {

/// A request to stop reading packets, which also ends any wait for them.
class Stop {
public:
    static constexpr std::chrono::milliseconds forever{-1};

    Stop();

    /// Safe in a signal handler.
    void request() noexcept;
    bool requested() const { return requested_.load(std::memory_order_relaxed); }

    /// Waits until `descriptor` is readable, the time is up, or a stop is requested.
    void wait_for_input(int descriptor, std::chrono::milliseconds limit = forever) const;

private:
    std::atomic<bool> requested_ = false;
    Descriptor event_;  ///< The flag alone would miss a request made between testing it and going to sleep.
};

}  // namespace weir
