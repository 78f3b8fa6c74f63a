// From a manifest to a signed agent.
#pragma once

#include "user/agent/bundle.hpp"
#include "user/agent/manifest.hpp"

namespace weir::agent {

/// Why no host would run it, in a compiler's form. It ends with a newline.
struct Unfit {
    std::string explanation;
};

/// Reads the files that the manifest names. Throws an `Error`, with the manifest's line, if it cannot proceed.
std::variant<Bundle, Unfit> pack(const Manifest& manifest, const SecretKey& owner);

}  // namespace weir::agent
