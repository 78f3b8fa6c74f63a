#include "user/capture/print/clock.hpp"

#include <ctime>

namespace weir::print {

Clock::Clock(const Link& link, const PrintOptions& options)
    : style_(static_cast<Style>(std::clamp(options.time, 0, static_cast<int>(Style::since_first)))),
      recorded_(link.precision),
      printed_(options.precision) {}

void Clock::print(Text& out, const Record& record) {
    const Decimal fraction{in_precision(record.fraction, recorded_, printed_), printed_ == Precision::nano ? 9U : 6U};
    switch (style_) {
    case Style::none: return;
    case Style::epoch: return out(record.seconds, '.', fraction, ' ');
    case Style::time_of_day:
    case Style::date_and_time: return print_local(out, record.seconds, fraction);
    case Style::since_previous:
    case Style::since_first: return print_interval(out, record.seconds, fraction);
    }
}

void Clock::print_local(Text& out, uint32_t seconds, Decimal fraction) {
    if (seconds < minute_start_ || seconds >= minute_start_ + 60) prepare_minute(seconds);
    out(minute_, Decimal{static_cast<uint32_t>(seconds - minute_start_) % 60, 2}, '.', fraction, ' ');
}

void Clock::prepare_minute(uint32_t seconds) {
    const time_t time = seconds;
    tm local{};
    localtime_r(&time, &local);
    std::array<char, 32> text{};
    const char* format = style_ == Style::date_and_time ? "%Y-%m-%d %H:%M:" : "%H:%M:";
    minute_ = {};
    minute_.append({text.data(), strftime(text.data(), text.size(), format, &local)});
    minute_start_ = time - local.tm_sec;
}

void Clock::print_interval(Text& out, uint32_t seconds, Decimal fraction) {
    const auto ticks_a_second = static_cast<int64_t>(fractions_a_second(printed_));
    const int64_t now = seconds * ticks_a_second + fraction.value;
    const int64_t interval = now - origin_.value_or(now);
    if (!origin_ || style_ == Style::since_previous) origin_ = now;

    const auto whole = static_cast<uint32_t>(std::abs(interval) / ticks_a_second);
    fraction.value = std::abs(interval) % ticks_a_second;
    out(interval < 0 ? '-' : ' ', Decimal{whole / 3600 % 24, 2}, ':', Decimal{whole / 60 % 60, 2}, ':',
        Decimal{whole % 60, 2}, '.', fraction, ' ');
}

}  // namespace weir::print
