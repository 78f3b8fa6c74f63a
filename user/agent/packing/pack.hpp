// From a manifest to a signed agent.
#pragma once

#include "user/agent/bundle.hpp"
#include "user/agent/cargo.hpp"
#include "user/agent/packing/manifest.hpp"

namespace weir::agent {

/// Why no host would run it, in a compiler's form. It ends with a newline.
struct Unfit {
    std::string explanation;
};

/// `table` is the manifest's permits, and the charter has its maps. Throws a `Denial`.
Policy permits_for(const Cargo& cargo, const Charter& charter, const std::optional<Setting>& table);

/// Reads the files that the manifest names. Throws an `Error`, with the manifest's line, if it cannot proceed.
std::variant<Bundle, Unfit> pack(const Manifest& manifest, const SecretKey& owner);

}  // namespace weir::agent
