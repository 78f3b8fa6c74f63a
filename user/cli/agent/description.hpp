// What a bundle says of itself, for `pack` and `inspect`. All of it is safe to print.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "user/agent/bundle.hpp"
#include "user/agent/cargo.hpp"

namespace weir::cli {

/// Lines of a heading and its text, with later lines of that text set under the first.
std::string under_heading(std::string_view heading, std::string_view text);

/// `cargo` is null if it cannot be read.
std::string charter_text(const agent::Signed<agent::Charter>& charter, const agent::Cargo* cargo);
nlohmann::ordered_json charter_json(const agent::Signed<agent::Charter>& charter, const agent::Cargo* cargo);

/// These take a trail that has not been checked.
std::string trail_text(const agent::Bundle& bundle);
nlohmann::ordered_json trail_json(const agent::Bundle& bundle);

}  // namespace weir::cli
