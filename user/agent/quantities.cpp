#include "user/agent/quantities.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "user/agent/charter.hpp"
#include "user/capture/input.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {
namespace {

struct TimeUnit {
    std::string_view symbol;
    Duration length;
    std::array<std::string_view, 2> words;  ///< Each may take an "s".

    bool is_called(std::string_view name) const {
        const std::string_view singular = name.substr(0, name.size() - name.ends_with('s'));
        return name == symbol || std::ranges::count(words, singular) != 0;
    }
};

constexpr TimeUnit time_units[] = {
    {"d", std::chrono::days(1), {"day", "day"}},       {"h", std::chrono::hours(1), {"hr", "hour"}},
    {"m", std::chrono::minutes(1), {"min", "minute"}}, {"s", std::chrono::seconds(1), {"sec", "second"}},
    {"ms", Duration(1), {"msec", "millisecond"}},
};

/// Removes the characters of `set` that start `text`, and returns them.
std::string_view take_run(std::string_view& text, std::string_view set) {
    const std::string_view run = text.substr(0, text.find_first_not_of(set));
    text.remove_prefix(run.size());
    return run;
}

constexpr std::string_view key_remedy = "give what weir-agent key prints: weir: and 64 hex digits";

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
    constexpr Duration century = std::chrono::days(36'525);
    double total = 0;
    do {
        const std::string_view digits = take_run(text, "0123456789.");
        take_run(text, " ");
        const std::string_view name = take_run(text, "abcdefghijklmnopqrstuvwxyz");
        take_run(text, " ");
        double count = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), count, std::chars_format::fixed);
        const auto* unit = std::ranges::find_if(time_units, [&](const TimeUnit& one) { return one.is_called(name); });
        if (error != std::errc() || end != digits.end() || unit == std::end(time_units)) return std::nullopt;
        total += count * static_cast<double>(unit->length.count());
    } while (!text.empty());
    if (total > static_cast<double>(century.count())) return std::nullopt;
    return Duration(std::llround(total));
}

std::string duration_text(Duration duration) {
    std::string text;
    for (const TimeUnit& unit : time_units) {
        if (duration >= unit.length) text += fmt::format("{}{}", duration / unit.length, unit.symbol);
        duration %= unit.length;
    }
    return text.empty() ? "0s" : text;
}

std::string time_text(Time time) {
    return fmt::format("{:%F %T} UTC", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

Setting read_settings(const std::filesystem::path& path) {
    Input input(path);
    return Setting::read(input);
}

std::vector<Setting> one_or_many(const Setting& setting) {
    return setting.is_text() || setting.is_table() ? std::vector{setting} : setting.items();
}

Duration duration_from(const Setting& setting) {
    constexpr std::string_view remedy = "write it in quotes, like \"10s\" or \"1h30m\", in ms, s, m, h or d";
    if (!setting.is_text())
        setting.fail(fmt::format("{} takes a length of time, with its unit", setting.key()), remedy);
    const std::optional<Duration> duration = parse_duration(setting.text());
    if (!duration) setting.fail(fmt::format("\"{}\" is not a length of time", setting.text()), remedy);
    return *duration;
}

// What is no public key may be a secret one, so these do not repeat it.
PublicKey public_key_from(const Setting& setting) {
    const std::optional<PublicKey> key = PublicKey::from_text(setting.text());
    if (!key) setting.fail(fmt::format("{} is not a public key", setting.key()), key_remedy);
    return *key;
}

PublicKey public_key_from(std::string_view text, std::string_view place) {
    const std::optional<PublicKey> key = PublicKey::from_text(text);
    if (!key) throw Error(place, "that is not a public key", key_remedy);
    return *key;
}

std::string name_from(const Setting& setting) {
    std::string name = setting.text();
    if (!is_name(name)) setting.fail(fmt::format("\"{}\" cannot be a name", name), name_remedy);
    return name;
}

}  // namespace weir::agent
