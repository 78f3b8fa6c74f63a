// Times, keys, names and lists, as people write and read them.
#pragma once

#include <filesystem>

#include "user/agent/crypto.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {

constexpr std::string_view name_remedy = "use up to 64 letters, digits, -, _ and ., starting with a letter or a digit";

/// Such as "250ms", "1.5s", "10 min" or "1h30m". Nothing, if it is not one, or is over a century.
std::optional<Duration> parse_duration(std::string_view text);
/// Reads back as the same duration.
std::string duration_text(Duration duration);
/// Such as "2027-01-02 13:22:01 UTC".
std::string time_text(Time time);

// These throw an `Error` that names the line, or `place`.
Setting read_settings(const std::filesystem::path& path);
/// A list's items, or else the one text or table that stands for a list of one.
std::vector<Setting> one_or_many(const Setting& setting);
Duration duration_from(const Setting& setting);
PublicKey public_key_from(const Setting& setting);
PublicKey public_key_from(std::string_view text, std::string_view place);
/// Text for which `is_name` holds.
std::string name_from(const Setting& setting);

}  // namespace weir::agent
