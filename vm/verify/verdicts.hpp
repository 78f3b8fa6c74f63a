#pragma once

#include <optional>

#include "vm/program/hook.hpp"
#include "vm/verify/value.hpp"

namespace weir {

struct ForbiddenVerdict {
    std::string description;  ///< "XDP_DROP", or "a number from 0 to 9".
    Action action;
};

/// One of the values of `verdict` that does more to a packet than is `allowed`, if any does.
std::optional<ForbiddenVerdict> forbidden_verdict(const Hook& hook, const Number& verdict, Actions allowed);

}  // namespace weir
