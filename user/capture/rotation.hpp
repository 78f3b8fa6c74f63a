#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "user/capture/file_series.hpp"

namespace weir {

/// Writes a series of files, and moves to the next by size and by the clock. It keeps the time on a thread of its own,
/// so that a source needs to know nothing of it, and may wait for as long as it likes.
class Rotation final : public Sink {
public:
    /// Makes the first file. `stop` asks the source to stop, from any thread: the plan is complete, or there is a
    /// failure for the next call to throw. Packets that still come go into the last file.
    Rotation(FileSeries series, const RotationPlan& plan, std::function<void()> stop);

    void take(std::span<const Record> records) override;
    void keep(const BlockNote& note) override;
    void flush() override;
    void close() override;

private:
    using Clock = std::chrono::steady_clock;

    void keep_time(const std::stop_token& token, Clock::time_point start) noexcept;
    void end_file();
    void next_file();
    /// Throws the clock's failure, once. Returns false if there is no file to write to, because of an earlier one.
    bool is_open();

    RotationPlan plan_;
    std::function<void()> stop_;

    std::mutex mutex_;  ///< Guards all below but the thread.
    FileSeries series_;
    std::time_t period_start_ = 0;
    std::unique_ptr<CaptureWriter> writer_;
    bool has_packets_ = false;
    std::exception_ptr failure_;

    std::jthread clock_;
};

}  // namespace weir
