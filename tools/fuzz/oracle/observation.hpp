// All that can be seen of a program's runs over some frames.
#pragma once

#include <map>

#include "tools/fuzz/generate/numbers.hpp"
#include "vm/rewrite/ledger.hpp"
#include "vm/runtime/map.hpp"
#include "vm/verify/verifier.hpp"

namespace weir::fuzz {

struct Observation {
    std::vector<uint32_t> verdicts;
    std::vector<Octets> frames;
    std::string log;
    /// The program's own, by name: the events that each has sent, and then its keys and values.
    std::map<std::string, std::vector<Octets>> maps;
    /// By the interpreter's count: 1 for each instruction, and each helper's price on top. 0 if the JIT ran.
    uint64_t cost = 0;

    /// These come from the ledger and the pool, if there are any.
    Account account, pool;
    std::vector<uint64_t> stops;

    uint64_t stop_count() const;
};

struct Circumstances {
    uint64_t seed = 0;  ///< For what the program's own maps start with, and what helpers answer.
    bool counts_cost = true;
    std::function<void(MapStore&)> prepare;
};

/// Frames enter at the first program.
Observation observe(const std::vector<Verified>& programs, std::span<const Octets> frames,
                    const Circumstances& circumstances = {});

}  // namespace weir::fuzz
