// A manifest's [rendezvous] table. docs/agent-programs.md describes each key.
#pragma once

#include "user/agent/roster.hpp"
#include "user/policy/setting.hpp"

namespace weir::agent {

/// Adds the meeting to the charter, as its last stage. The itinerary must have been read.
void read_rendezvous(const Setting& table, const Roster& roster, Charter& charter);
/// Throws an `Error` unless the charter's maps and owner suit it.
void check_rendezvous(const Setting& table, const Charter& charter, const PublicKey& owner);

}  // namespace weir::agent
