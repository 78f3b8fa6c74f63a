// The clocks, and the ways of making one figure out of several tries.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <functional>
#include <vector>

namespace weir::bench {

/// In this thread's CPU time. By the wall clock, a busy machine would slow long runs more than short ones.
double microseconds_for(const auto& work) {
    timespec start{}, end{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    work();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return (end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3;
}

/// By the wall clock, for what other processes do.
class Stopwatch {
public:
    double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

private:
    using Clock = std::chrono::steady_clock;

    Clock::time_point start_ = Clock::now();
};

/// The least that `measure` returns. Whatever else the machine is doing can only add to a time.
double best_of(int tries, const auto& measure) {
    double best = INFINITY;
    while (tries-- > 0) best = std::min<double>(best, measure());
    return best;
}

double best_microseconds(int tries, const auto& work) {
    return best_of(tries, [&] { return microseconds_for(work); });
}

/// For work that waits on a disk or on the kernel, where the best time would be a lucky one.
template <class Key = std::identity>
auto median_of(size_t tries, const auto& measure, Key key = {}) {
    std::vector<decltype(measure())> results;
    while (results.size() < tries) results.push_back(measure());
    std::ranges::sort(results, {}, key);
    return results[tries / 2];
}

}  // namespace weir::bench
