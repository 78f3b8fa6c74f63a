#pragma once

#include <functional>
#include <string>
#include <vector>

namespace weir::prove {

struct Claim {
    std::string name;
    std::function<void()> argument;
    unsigned width = 64;
    bool is_slow = false;  ///< Left out by `make prove-quick`.
};
using Claims = std::vector<Claim>;

/// The functions that others are built from keep their contracts.
Claims lemmas();
/// Given the lemmas, what the verifier calls is sound.
Claims theorems();
/// What is hard at full width holds for every small word.
Claims small_words();
/// Wrong functions, each of which has to be refuted.
Claims faults();

}  // namespace weir::prove
