// How a report shows the assertions of kernel/weir_assert.h.
#pragma once

#include "user/run/report.hpp"

namespace weir {

/// What a probe says ran: FNV-1a over the programs as they were verified. It tells builds apart, and is no signature.
uint64_t hash_of_code(std::span<const Verified> programs);

/// These take maps whose names pass `holds_assertions`.
std::string assertion_table(const MapContents& map);
/// Adds "code" and "assertions", if there are any.
void add_assertions(nlohmann::ordered_json& json, const Report& report);
/// A line that names the code, if there is a probe.
std::string code_line(const Report& report);

}  // namespace weir
