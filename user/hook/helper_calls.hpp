#pragma once

#include <algorithm>

#include "vm/program/helper.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// Whether any of `programs` has a call of a helper that is `wanted`.
bool calls_helper(std::span<const Verified> programs, const std::predicate<const Helper&> auto& wanted) {
    return std::ranges::any_of(programs, [&](const Verified& verified) {
        return std::ranges::any_of(verified.code(), [&](const Instruction& instruction) {
            const Helper* helper = helper_called(instruction);
            return helper && wanted(*helper);
        });
    });
}

}  // namespace weir
