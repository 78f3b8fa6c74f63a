// The time at the start of a line, in the styles of -t to -ttttt.
#pragma once

#include <optional>

#include "user/capture/print/printer.hpp"
#include "user/capture/print/text.hpp"

namespace weir::print {

class Clock {
public:
    Clock(const Link& link, const PrintOptions& options);
    void print(Text& out, const Record& record);

private:
    /// In the order of the number of -t flags.
    enum class Style { time_of_day, none, epoch, since_previous, date_and_time, since_first };

    void print_local(Text& out, uint32_t seconds, Decimal fraction);
    void print_interval(Text& out, uint32_t seconds, Decimal fraction);
    void prepare_minute(uint32_t seconds);

    Style style_;
    Precision recorded_;
    Precision printed_;
    std::optional<int64_t> origin_;  ///< Of intervals, in ticks of the printed precision.
    int64_t minute_start_ = -60;
    Prepared<32> minute_;  ///< A local time up to its seconds, since asking for one costs more than a whole line.
};

}  // namespace weir::print
