#pragma once

#include "vm/base/error.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// Says why the kernel did not load a program at `hook`: the source line, the end of its `log`, and what may help.
Error kernel_refusal(const Verified& verified, const Hook& hook, int code, std::string_view log);

}  // namespace weir
