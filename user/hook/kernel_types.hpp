// The least BTF with which the kernel takes a lock or a function. It is made from what was verified, so it is there
// for programs that never had any, and the kernel does not parse a stranger's.
#pragma once

#include "user/capture/descriptor.hpp"
#include "vm/program/map.hpp"

namespace weir {

struct KernelMapTypes {
    Descriptor btf = Descriptor();
    uint32_t key = 0;
    uint32_t value = 0;
};

/// Requires a map with a `lock_offset`.
KernelMapTypes load_lock_types(const MapSpec& map);

struct KernelFunctionType {
    Descriptor btf = Descriptor();
    uint32_t id = 0;
};

/// A static function that returns an `int`. The kernel follows calls into those, as weir does into every function.
KernelFunctionType load_function_type();

}  // namespace weir
