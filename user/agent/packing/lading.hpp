// The programs that a manifest names, linked into a cargo.
#pragma once

#include "user/agent/cargo.hpp"
#include "user/agent/packing/manifest.hpp"

namespace weir::agent {

/// It has yet to be verified, and has no proofs or contents. Throws an `Error` that names the manifest's line.
Cargo load_cargo(const Manifest& manifest);

}  // namespace weir::agent
