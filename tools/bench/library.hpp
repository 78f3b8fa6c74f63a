// libweir.so, called as another program would call it.
#pragma once

#include <memory>

#include "tools/bench/race.hpp"
#include "tools/bench/workshop.hpp"
#include "user/api/weir.h"
#include "vm/base/error.hpp"

namespace weir::bench {

/// A call that is timed alone keeps its best of this many.
constexpr int call_tries = 7;

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

inline void require_ok(weir_status status) {
    if (status != WEIR_OK) throw Error("libweir", weir_error());
}

inline weir_batch for_library(const Batch& batch, const uint64_t* times_ns = nullptr) {
    return {batch.count, batch.data, batch.captured, batch.length, times_ns, batch.padded};
}

/// Prints a table. It is apart from the other calls because its peer is libpcap, whose header clashes with Linux's.
void time_compiling(const Workshop& workshop);

}  // namespace weir::bench
