// From a label on every packet to an expression.
#pragma once

#include "user/learn/rules.hpp"

namespace weir::learn {

struct Separation {
    Rules rules;     ///< Empty if none does better than selecting nothing.
    Marks selected;  ///< By the compiled expression.
};

/// A mistake about one of the `vouched` packets counts for more than any number of others.
Separation separate(const Packets& packets, const Marks& wanted, const Indices& vouched,
                    std::span<const std::string> ignored);

}  // namespace weir::learn
