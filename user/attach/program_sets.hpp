// What `weir attach` loads, from a file or from an expression.
#pragma once

#include "user/attach/attachment.hpp"
#include "user/filter/expression.hpp"
#include "user/run/prepare.hpp"

namespace weir {

ProgramSet programs_from(const ProgramFile& file, Prepared prepared);

/// Whether a section such as "tc/egress" is for egress, if it says.
std::optional<bool> direction_in(std::string_view section);
/// `place` with the hook of that program, and the direction of its section unless one was chosen.
HookPlace place_for(const Object::Entry& entry, HookPlace place);

/// An expression for a place, to be the start of a larger program.
struct InnerFilter {
    enum Result : uint8_t { rejected, selected, too_deep };

    HookFilter filter;
    std::shared_ptr<Maps> maps;  ///< Its own, to which the caller adds.

    InnerFilter(const Expression& expression, const HookPlace& place);
};

/// Drops what `expression` selects, and what has more headers than it looks through. Its map `counts` counts those.
ProgramSet dropping(const Expression& expression, const HookPlace& place);

}  // namespace weir
