// Forgets what weir's proof learns and Linux 6.1's does not, so that an access which only weir could prove gets a
// guard.
//
// Linux keeps no length for the packet, only room for pointers, so these keep a state's direct sizes at zero.
#pragma once

#include <functional>

#include "vm/verify/state.hpp"

namespace weir::kernel_view {

/// `step` runs the instruction on `state`.
void run(const Instruction& instruction, State& state, const std::function<void()>& step);
/// As `Step::assume`, which `narrow` calls.
bool assume(const Branch& branch, State& state, const std::function<bool()>& narrow);

/// Whether comparing `pointer + end` with the packet's end would prove anything.
bool is_comparable(const Value& pointer, int64_t end);
/// What such a comparison tells of that pointer and its relatives.
void give_room(State& state, Reg reg, int64_t room);

}  // namespace weir::kernel_view
