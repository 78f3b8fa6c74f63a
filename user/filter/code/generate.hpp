// From a formula to a verified program of its source's hook.
#pragma once

#include "user/capture/interface.hpp"
#include "user/filter/logic/meaning.hpp"

namespace weir::filter {

/// What a program does with its answer.
struct Outcomes {
    uint32_t selected = 1;
    uint32_t rejected = 0;
    uint32_t too_deep = 0;
    /// Adds a last map, of one 64-bit count.
    bool counts_too_deep = false;
    /// For a packet socket: also rejects what `verify_for_socket` does.
    std::optional<Direction> direction;
    /// Returned in place of `selected`. The formula must make sure that it can be read.
    std::optional<TermId> value;
};

struct Generated {
    Verified program;
    bool may_select;  ///< False if it is certain never to.
};

Generated generate(Meaning& meaning, FormulaId formula, const Outcomes& outcomes);

struct Whole {
    Verified program;
    std::vector<std::string> warnings;
    bool sees_tags;  ///< As `Meaning` has it.
};

/// For all of an expression.
Whole generate_whole(const Parsed& parsed, const Source& source, const Outcomes& outcomes);

/// libpcap's code for a capture file, as a program that gives the same answers at a hook.
Verified generate_literal(const classic::Filter& filter, const Source& source, const Outcomes& outcomes);

}  // namespace weir::filter
