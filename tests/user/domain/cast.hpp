// Small programs for plans to name. They are assembly, so that no compiler is needed.
#pragma once

#include "tests/support/process.hpp"

namespace weir::test {

/// What one packet costs pass.s.
constexpr unsigned pass_cost = 2;

/// pass.s and drop.s give that verdict at XDP, and tc.s passes at tc. The others have the map `note`:
/// - mark.s adds 1 to it, and spy.s puts a byte of payload there;
/// - gate.s drops the packet while it is odd, and copy.s copies it to the map `copy`;
/// - wide.s declares it larger. scribble.s writes to the packet.
void write_cast(const Scratch& folder);

/// The start of a plan, with a root policy that lets programs observe and drop.
constexpr std::string_view open_root = "policy = { hooks = ['xdp', 'tc'], actions = ['observe', 'drop'] }\n";

/// A [[domain]] table. `rest` is further lines.
std::string domain_table(std::string_view name, std::string_view program = {}, std::string_view rest = {});

}  // namespace weir::test
