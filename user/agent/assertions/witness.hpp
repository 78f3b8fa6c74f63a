// Code that `pack` adds to an agent for the sake of its assertions.
//
// The *tally* counts runs and updates, and counts again all that the program counts. The *twin* is a second copy of the
// program, which sees each packet after the first and keeps its own copy of each map that it changes.
#pragma once

#include "user/agent/assertions/assertions.hpp"
#include "user/agent/assertions/tally.hpp"

namespace weir::agent {

struct Witnesses {
    bool tally = false;
    bool keys = false;  ///< The tally counts by key too.
    bool twin = false;
    std::string place;  ///< Of an assertion that asks for them.
};

/// Gives the charter, which has its maps, these assertions. If they need witnesses, or others are `wanted`, it rewrites
/// the first program and adds maps. Throws an `Error` that starts with an assertion's place.
void add_assertions(const std::vector<AssertionText>& texts, Cargo& cargo, Charter& charter,
                    const Witnesses& wanted = {});

}  // namespace weir::agent
