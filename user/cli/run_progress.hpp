#pragma once

#include <fmt/core.h>

#include <chrono>
#include <utility>

namespace weir::cli {

/// A line on the terminal that says how far a run has got. A short run shows none.
class Progress {
public:
    /// `total_bytes` is 0 if it is not known.
    explicit Progress(uint64_t total_bytes) : total_bytes_(total_bytes) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { erase(); }

    void show(uint64_t packets, uint64_t bytes) {
        const Clock::time_point now = Clock::now();
        if (now < next_) return;
        next_ = now + std::chrono::milliseconds(200);
        const std::string share = total_bytes_ > 0 ? fmt::format(", {}%", 100 * bytes / total_bytes_) : "";
        std::fputs(fmt::format("\r{} packets{}\033[K", packets, share).c_str(), stderr);
        is_shown_ = true;
    }
    void erase() {
        if (std::exchange(is_shown_, false)) std::fputs("\r\033[K", stderr);
    }

private:
    using Clock = std::chrono::steady_clock;

    uint64_t total_bytes_;
    Clock::time_point next_ = Clock::now() + std::chrono::milliseconds(500);
    bool is_shown_ = false;
};

}  // namespace weir::cli
