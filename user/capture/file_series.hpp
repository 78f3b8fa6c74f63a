#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <string>

#include "user/capture/capture_writer.hpp"
#include "user/capture/finisher.hpp"

namespace weir {

/// tcpdump's flags for a long capture. Zero leaves one out.
struct RotationPlan {
    uint64_t max_size = 0;               ///< -C, in bytes.
    std::chrono::seconds period{};       ///< -G
    uint64_t max_files = 0;              ///< -W
    std::optional<std::string> program;  ///< -z

    bool is_timed() const { return period.count() != 0; }
    bool rotates() const { return max_size != 0 || is_timed(); }
};

/// Names, makes and removes the files of a long capture.
class FileSeries {
public:
    using OpenWriter = std::function<std::unique_ptr<CaptureWriter>(Output)>;

    /// In a timed plan, `pattern` is for strftime.
    FileSeries(std::string pattern, const RotationPlan& plan, Protected inputs, OpenWriter open, const Warn& warn);

    /// Starts the next file, of the period that began at `time`. It has its header before it has its name.
    std::unique_ptr<CaptureWriter> begin_file(std::time_t time);
    /// To be called when its writer has closed it.
    void end_file();
    void wait_until_finished();

private:
    void advance(std::time_t time);
    std::string next_name(std::time_t time);
    void make_room_for(const std::string& name);
    /// Also removes what the program made of it.
    void discard(const std::string& name);

    std::string pattern_;
    RotationPlan plan_;
    Protected inputs_;
    OpenWriter open_;
    std::optional<Finisher> finisher_;

    std::time_t latest_shown_ = 0;  ///< The furthest that the local clock has got.
    std::string expanded_;          ///< The pattern, as it was last expanded.
    std::string stem_;              ///< The same, marked if the clock has gone back.
    uint64_t index_ = 0;            ///< Among the files of that stem.
    std::string current_;
    std::deque<std::string> kept_;                       ///< Oldest first, if their number is bounded.
    std::optional<std::pair<std::time_t, long>> began_;  ///< By the file system's clock.
};

}  // namespace weir
