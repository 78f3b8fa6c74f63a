#pragma once

#include <unistd.h>

namespace weir {

/// The commands and the library all charge a per-CPU map as this host's kernel would make it, and so refuse alike.
inline unsigned charged_cpus() { return static_cast<unsigned>(sysconf(_SC_NPROCESSORS_CONF)); }

}  // namespace weir
