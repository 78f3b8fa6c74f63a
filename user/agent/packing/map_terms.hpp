// A manifest's [maps], read against the programs.
#pragma once

#include "user/agent/cargo.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {

std::string_view name_of(MapTerms::Role role);

/// One for each of the cargo's maps. It gives the cargo what they start with.
std::vector<MapTerms> read_map_terms(const std::optional<Setting>& tables, Cargo& cargo);

/// A value as `ValueFormat::from_text` takes it: text as it is, and anything else as JSON.
std::string value_text_of(const Setting& setting);

}  // namespace weir::agent
