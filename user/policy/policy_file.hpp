// A policy as TOML. docs/policy.md describes each key.
#pragma once

#include "user/policy/policy.hpp"
#include "user/policy/setting.hpp"

namespace weir {

/// These throw an `Error` that names the line and the likely fix.
Policy read_policy(Input& input);
/// From a whole file, or from a table within one.
Policy policy_from(const Setting& table);

/// Reads back as the same policy. Beyond the five main keys, it leaves out what is as it would be by default.
std::string text_of(const Policy& policy);

}  // namespace weir
