// What the command lines of attach, list, maps and detach share.
#pragma once

#include <fmt/core.h>

#include <charconv>
#include <chrono>

#include "user/cli/arguments.hpp"
#include "user/cli/pins.hpp"

namespace weir::cli {

inline uint32_t number_between(uint32_t least, uint32_t most, const std::string& text, const std::string& option) {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0' && number >= least && number <= most) return number;
    throw Error(option + ' ' + text, fmt::format("that is not a whole number from {} to {}", least, most));
}

/// Such as "30s" or "1.5h". A bare number is seconds.
inline std::chrono::nanoseconds duration_from(const std::string& text, const std::string& option) {
    constexpr std::pair<std::string_view, double> units[] = {{"ms", 1e-3}, {"", 1},     {"s", 1},
                                                             {"m", 60},    {"h", 3600}, {"d", 86400}};
    constexpr double ten_years = 3650 * 86400.0;
    double count = 0;
    const char* const unit = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
    for (const auto& [name, seconds] : units)
        if (name == unit && count * seconds >= 1e-3 && count * seconds <= ten_years)
            return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double>(count * seconds));
    throw Error(option + ' ' + text, "that is not a time from 1ms to 3650d", "write it as in 500ms, 30s, 5m, 2h or 1d");
}

inline void add_rows_option(CLI::App& app, size_t& max_rows) {
    const auto take = [&](const std::string& rows) {
        max_rows = rows == "all" ? SIZE_MAX : number_between(1, UINT32_MAX, rows, "--rows");
    };
    app.add_option_function<std::string>("--rows", take, "how many entries of each map to show (20)")
        ->type_name("N|all");
}

/// An interface or a cgroup, to narrow down which attachments are meant.
inline void add_target_option(CLI::App& app, std::string& target) {
    app.add_option("--dev,--cgroup", target, "only those on this interface or cgroup")->type_name("WHERE");
}

}  // namespace weir::cli
