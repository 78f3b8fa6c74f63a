#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace weir {

/// Lets threads through a section one at a time, in the order of their numbers, from 0 and with none left out.
class Turns {
public:
    /// Holds the turn for as long as it lives.
    class Turn {
    public:
        Turn(Turns& turns, uint64_t number) : turns_(turns) { turns.wait_for(number); }
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        ~Turn() { turns_.pass(); }

    private:
        Turns& turns_;
    };

private:
    /// Most waits are shorter than being put to sleep and woken.
    static constexpr std::chrono::microseconds stay_awake{50};

    void wait_for(uint64_t number) {
        const auto has_come = [&] { return current_.load(std::memory_order_acquire) == number; };
        if (has_come()) return;
        // Yielding, unlike spinning, lets the thread that holds the turn run if the two share a core.
        for (const auto until = std::chrono::steady_clock::now() + stay_awake;
             std::chrono::steady_clock::now() < until;) {
            std::this_thread::yield();
            if (has_come()) return;
        }
        std::unique_lock lock(mutex_);
        passed_.wait(lock, has_come);
    }

    void pass() {
        {
            const std::lock_guard lock(mutex_);
            current_.fetch_add(1, std::memory_order_release);
        }
        passed_.notify_all();
    }

    std::atomic<uint64_t> current_ = 0;
    std::mutex mutex_;
    std::condition_variable passed_;
};

}  // namespace weir
