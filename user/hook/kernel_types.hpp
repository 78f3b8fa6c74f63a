// BTF for the kernel. What it needs, for a lock or a function, is made from what was verified, so it is there for
// programs that never had any. An object's own types are added for people and their tools.
#pragma once

#include <linux/bpf.h>

#include "user/capture/descriptor.hpp"
#include "user/object/object.hpp"
#include "vm/verify/verifier.hpp"

namespace weir {

/// With only the characters that the kernel allows in a name.
std::string kernel_name(std::string name);

struct KernelMapTypes {
    Descriptor btf = Descriptor();
    uint32_t key = 0;
    uint32_t value = 0;
};

/// Requires a map with a `lock_offset`.
KernelMapTypes load_lock_types(const MapSpec& map);

/// Empty if this kernel does not take them, as when they have a kind that is newer than it.
Descriptor load_object_types(const Types& types);

struct KernelProgramTypes {
    Descriptor btf = Descriptor();
    std::vector<bpf_func_info> functions;
    std::vector<bpf_line_info> lines;
};

/// Every function is static, because the kernel follows calls into those, as weir does into all. Names and lines are
/// found through origins, so they are right after a rewrite. `types` may be null.
KernelProgramTypes load_program_types(const Verified& verified, const Types* types,
                                      std::span<const Object::FunctionType> functions);

}  // namespace weir
