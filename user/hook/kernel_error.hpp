#pragma once

#include "vm/base/error.hpp"

namespace weir {

/// The error for a failed `bpf()` call. `action` is such as "creating map flows".
inline Error kernel_error(const std::string& action, int code, std::string_view remedy = {}) {
    if (code == EPERM) return {"kernel", action + " needs CAP_BPF"};
    return system_error("kernel: " + action, code, remedy);
}

}  // namespace weir
