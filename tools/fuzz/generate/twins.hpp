// Captures that differ only in their secrets. Each byte is known to be secret or not from the field that it was written
// for, so this shares no idea of a packet's layout with the parser that it tests.
#pragma once

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/program/hook.hpp"

namespace weir::fuzz {

/// Frames of many shapes, whose checksums are valid unless they are cut short. `secret_seed` decides only the `secret`
/// parts, and what is derived from them or may hide them, and `public_seed` decides all else.
std::vector<Octets> frames_with_secrets(size_t count, PacketParts secret, uint64_t public_seed, uint64_t secret_seed);

}  // namespace weir::fuzz
