// The part of a cargo that is for people: its types and its source lines.
#pragma once

#include <fmt/core.h>

#include "user/agent/wire.hpp"
#include "user/object/program_file.hpp"
#include "vm/base/error.hpp"

namespace weir::agent {

constexpr std::string_view cargo_place = "the agent's programs";

template <class... Arguments>
void require_of_cargo(bool holds, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
    if (!holds) throw Error(cargo_place, fmt::format(cause, std::forward<Arguments>(arguments)...));
}

Blob notes_on(const ProgramFile& file);
/// Gives them to programs that were read without. Throws an `Error` if they do not fit.
void add_notes(ProgramFile& file, Bytes encoded);

}  // namespace weir::agent
