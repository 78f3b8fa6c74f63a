#include "user/hook/kernel_types.hpp"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include <memory>

#include "user/hook/kernel_error.hpp"

namespace weir {
namespace {

using Btf = std::unique_ptr<btf, decltype(&btf__free)>;

Btf empty_btf() {
    Btf types(btf__new_empty(), btf__free);
    if (!types) throw std::bad_alloc();
    return types;
}

/// A step of building that failed leaves types that the kernel refuses, so this is the only check.
Descriptor load(const Btf& types) {
    uint32_t size = 0;
    const void* bytes = btf__raw_data(types.get(), &size);
    const int result = bpf_btf_load(bytes, size, nullptr);
    if (result < 0) throw kernel_error("loading BTF", -result);
    return Descriptor(result);
}

}  // namespace

KernelMapTypes load_lock_types(const MapSpec& map) {
    const Btf types = empty_btf();
    const int word = btf__add_int(types.get(), "unsigned int", 4, 0);
    const int byte = btf__add_int(types.get(), "unsigned char", 1, 0);
    // An array insists on a key that is an integer.
    const int key = map.key_size == 4 ? word : btf__add_array(types.get(), word, byte, map.key_size);
    const int lock = btf__add_struct(types.get(), "bpf_spin_lock", 4);
    btf__add_field(types.get(), "val", word, 0, 0);
    const int value = btf__add_struct(types.get(), "value", map.value_size);
    btf__add_field(types.get(), "lock", lock, *map.lock_offset * 8, 0);
    return {load(types), static_cast<uint32_t>(key), static_cast<uint32_t>(value)};
}

KernelFunctionType load_function_type() {
    const Btf types = empty_btf();
    const int prototype = btf__add_func_proto(types.get(), btf__add_int(types.get(), "int", 4, BTF_INT_SIGNED));
    const int function = btf__add_func(types.get(), "weir", BTF_FUNC_STATIC, prototype);
    return {load(types), static_cast<uint32_t>(function)};
}

}  // namespace weir
