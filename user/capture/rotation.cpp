#include "user/capture/rotation.hpp"

namespace weir {

using std::chrono::system_clock;

Rotation::Rotation(FileSeries series, const RotationPlan& plan, std::function<void()> stop)
    : plan_(plan), stop_(std::move(stop)), series_(std::move(series)) {
    // Periods start on a whole second, so that the files' names are exact.
    const auto now = system_clock::now();
    const auto second = std::chrono::floor<std::chrono::seconds>(now);
    const Clock::time_point start = Clock::now() - (now - second);
    period_start_ = system_clock::to_time_t(second);
    next_file();
    if (plan.is_timed())
        clock_ = std::jthread([this, start](const std::stop_token& token) { keep_time(token, start); });
}

void Rotation::keep_time(const std::stop_token& token, Clock::time_point start) noexcept {
    std::condition_variable_any alarm;
    std::unique_lock lock(mutex_);
    for (uint64_t periods = 1;; ++periods) {
        const Clock::time_point due = start + ((Clock::now() - start) / plan_.period + 1) * plan_.period;
        alarm.wait_until(lock, token, due, [] { return false; });
        if (token.stop_requested() || !writer_) return;
        if (plan_.max_size == 0 && periods == plan_.max_files) return stop_();
        try {
            period_start_ = system_clock::to_time_t(system_clock::now());
            next_file();
        } catch (...) {
            failure_ = std::current_exception();
            return stop_();
        }
    }
}

void Rotation::end_file() {
    if (!writer_) return;
    std::exchange(writer_, nullptr)->close();
    series_.end_file();
}

void Rotation::next_file() {
    end_file();
    writer_ = series_.begin_file(period_start_);
    has_packets_ = false;
}

bool Rotation::is_open() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return writer_ != nullptr;
}

void Rotation::take(std::span<const Record> records) {
    const std::lock_guard lock(mutex_);
    if (!is_open()) return;
    if (plan_.max_size == 0) return writer_->take(records);
    for (const Record& record : records) {
        if (has_packets_ && writer_->size() + writer_->size_of(record) > plan_.max_size) next_file();
        writer_->take({&record, 1});
        has_packets_ = true;
    }
}

void Rotation::keep(const BlockNote& note) {
    const std::lock_guard lock(mutex_);
    if (is_open()) writer_->keep(note);
}

void Rotation::flush() {
    const std::lock_guard lock(mutex_);
    if (is_open()) writer_->flush();
}

void Rotation::close() {
    clock_ = {};
    end_file();
    series_.wait_until_finished();
    is_open();
}

}  // namespace weir
