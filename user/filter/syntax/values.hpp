// Primitives that are qualifiers and a value, such as `tcp src port 80`.
#pragma once

#include "user/filter/syntax/lists.hpp"
#include "user/filter/syntax/tokens.hpp"

namespace weir::filter {

/// They carry over to the bare values that follow, as in `port 80 or 443`.
struct Qualifiers {
    const Keyword* protocol = nullptr;
    std::optional<Side> side = Side::either;  ///< Nothing, for a direction that only libpcap knows.
    std::string_view kind = "host";
    std::string words;
};

/// Takes them if they are next.
std::optional<Qualifiers> parse_qualifiers(Tokens& tokens);

/// Takes the value, and looks up its name or reads its list. What only libpcap knows, or refuses, is left to it.
Clause parse_value(Tokens& tokens, const Qualifiers& qualifiers, ListReader& lists);

}  // namespace weir::filter
